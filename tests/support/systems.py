"""One small system of record for each kind of source, all holding the same notes."""

import csv
import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from email.message import EmailMessage

import graphql
import openpyxl
from support.sources import CREATES, INPUTS
from support.stub import Reply, Stub

COLUMNS = ("id", "patient_id", "type", "note")
PAGE = 2


def note(id, patient_id="P1", type="Triage", note=INPUTS["note"], **more):
    return {"id": id, "patient_id": patient_id, "type": type, "note": note, **more}


def earlier_notes():
    return [note(1, "P1", "Consult", "Yearly review."), note(2, "P2", "Consult", "Sore knee.")]


class System:
    """`settings` reads it, and `hold` replaces its notes. `check` proves a new note."""

    check = CREATES

    def __init__(self, folder):
        self.folder = folder / "records"
        self.folder.mkdir()

    def inputs(self, **given):
        return INPUTS | given

    def vanish(self):
        shutil.rmtree(self.folder)

    def close(self):
        pass


class Served(System):
    """It gives two notes to a page. `page` is the answer for a slice, and where to go on."""

    token = "s3cret-read-token"

    def __init__(self, folder):
        self.notes = []
        self.stub = Stub(self.answer)
        self.reach = {"base_url": self.stub.url, "auth": {"bearer_env": "READ_TOKEN"}}

    def hold(self, notes):
        self.notes = notes

    def answer(self, asked):
        if asked.headers["Authorization"] != f"Bearer {self.token}":
            return Reply({"error": f"{asked.headers['Authorization']} is wrong"}, 401)
        start = self.start(asked)
        onward = start + PAGE if start + PAGE < len(self.notes) else None
        return self.page(asked, self.notes[start : start + PAGE], onward)

    def start(self, asked):
        return int(asked.query.get("from", 0))

    def vanish(self):
        self.stub.close()

    close = vanish


class RestSystem(Served):
    @property
    def settings(self):
        return {"kind": "rest", **self.reach, "records_path": "/notes", "records_key": "notes"}

    def page(self, asked, notes, onward):
        link = {"Link": f'</notes?from={onward}>; rel="next"'} if onward else {}
        return Reply({"notes": notes}, headers=link)


class GraphQlSystem(Served):
    SCHEMA = graphql.build_schema("""
        type Note { id: ID!, patient_id: String, type: String, note: String }
        type Edge { node: Note }
        type PageInfo { hasNextPage: Boolean!, endCursor: String }
        type Notes { edges: [Edge], pageInfo: PageInfo }
        type Query { notes(after: String): Notes }
    """)
    QUERY = """query ($from: String) { notes(after: $from) {
        edges { node { id patient_id type note } } pageInfo { hasNextPage endCursor } } }"""

    @property
    def settings(self):
        query = {"graphql_query": self.QUERY, "graphql_records_path": "notes"}
        return {"kind": "graphql", **self.reach, **query}

    def start(self, asked):
        return int(asked.json["variables"].get("from", 0))

    def page(self, asked, notes, onward):
        info = {"hasNextPage": bool(onward), "endCursor": str(onward or "end")}
        root = {"notes": {"edges": [{"node": note} for note in notes], "pageInfo": info}}
        query, variables = asked.json["query"], asked.json["variables"]
        return graphql.graphql_sync(self.SCHEMA, query, root, variable_values=variables).formatted


def observation(note, **more):
    return {
        "resourceType": "Observation",
        "id": str(note["id"]),
        "status": "final",
        "subject": {"identifier": {"value": note["patient_id"]}},
        "code": {"coding": [{"system": "urn:notes", "code": note["type"]}]},
        "valueString": note["note"],
        **more,
    }


def bundle(resources, onward=None, **more):
    entries = [item if "resource" in item else {"resource": item} for item in resources]
    links = [{"relation": "next", "url": onward}] if onward else []
    return {"resourceType": "Bundle", "type": "searchset", "entry": entries, "link": links, **more}


FHIR = {
    "kind": "fhir",
    "resource_type": "Observation",
    "field_paths": {
        "patient_id": "Observation.subject.identifier.value",
        "type": "code.coding.where(system = 'urn:notes').code",
        "note": "value.ofType(string)",
    },
}


class FhirSystem(Served):
    @property
    def settings(self):
        return FHIR | self.reach

    def page(self, asked, notes, onward):
        link = onward and f"{self.stub.url}/Observation?from={onward}"
        return bundle(map(observation, notes), link)


class SqliteSystem(System):
    @property
    def settings(self):
        url = f"sqlite:///{self.folder}/app.db"
        return {"kind": "sql", "url": url, "sql_query": "SELECT * FROM notes"}

    def hold(self, notes):
        with closing(sqlite3.connect(self.folder / "app.db")) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute(f"CREATE TABLE IF NOT EXISTS notes ({', '.join(COLUMNS)})")
            db.execute("DELETE FROM notes")
            db.executemany("INSERT INTO notes VALUES (:id, :patient_id, :type, :note)", notes)

    def damage(self):
        (self.folder / "app.db").write_bytes(b"not a database" * 100)


class Filed(System):
    """`files` gives the content of each file, by its path."""

    def __init__(self, folder):
        super().__init__(folder)
        self.settings = {"kind": self.kind, "root": self.folder, "quiet": 0, **self.keys}

    keys = {}

    def hold(self, notes):
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        self.write(notes)

    def damage(self):
        last = max(path for path in self.folder.rglob("*") if path.is_file())
        last.write_bytes(last.read_bytes()[:-30])


class CsvSystem(Filed):
    kind = "file"

    def write(self, notes):
        with open(self.folder / "notes.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([COLUMNS, *(note.values() for note in notes)])

    def damage(self):
        with open(self.folder / "notes.csv", "a") as file:
            file.write("9,P1")


class XlsxSystem(Filed):
    kind = "file"

    def write(self, notes):
        book = openpyxl.Workbook()
        for row in [COLUMNS, *(note.values() for note in notes)]:
            book.active.append(list(row))
        book.save(self.folder / "notes.xlsx")


class DocumentSystem(Filed):
    kind = "document"

    def write(self, notes):
        for note in notes:
            (self.folder / f"{note['id']}.json").write_text(json.dumps(note))


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


class HashSystem(Filed):
    kind = "document-hash"
    keys = {"pattern": "**/*.txt"}
    check = {"where": {"folder": "$mrn"}, "creates": {"sha256": "$note"}}

    def inputs(self, **given):
        inputs = INPUTS | given
        return inputs | {"note": sha256(inputs["note"])}

    def write(self, notes):
        for note in notes:
            (self.folder / note["patient_id"]).mkdir(exist_ok=True)
            (self.folder / note["patient_id"] / f"{note['id']}.txt").write_text(note["note"])

    def damage(self):
        """Any bytes are a record here, so only the folder can be wrong."""
        self.vanish()
        self.folder.write_text("a file in place of the folder")


class MailSystem(Filed):
    kind = "email"
    keys = {"extract": {"subject": r"(?P<type>\w+) for (?P<patient_id>.+)"}}
    check = {"where": {"patient_id": "$mrn"}, "creates": {"type": "Triage", "text": "$note"}}

    def write(self, notes):
        for note in notes:
            message = EmailMessage()
            message["Subject"] = f"{note['type']} for {note['patient_id']}"
            message.set_content(note["note"])
            message.add_attachment(b"leaflet" * 20, "application", "pdf", filename="leaflet.pdf")
            message.set_boundary("part")
            (self.folder / f"{note['id']}.eml").write_bytes(bytes(message))


SERVED = [RestSystem, GraphQlSystem, FhirSystem]
LOCAL = [SqliteSystem, CsvSystem, XlsxSystem, DocumentSystem, HashSystem, MailSystem]
