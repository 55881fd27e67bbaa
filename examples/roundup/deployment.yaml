# Reads through Roundup's REST API, as a user who may only view.
app:
  name: roundup
  url: http://127.0.0.1:8080/tracker
  secrets: {username: {env: ROUNDUP_USER}, password: {env: ROUNDUP_PASSWORD}}
sources:
  issues:
    kind: rest
    base_url: http://127.0.0.1:8080/tracker/rest/data
    records_path: "/issue?title=${title}&@fields=title,priority.name,creator.username"
    records_key: data.collection
    field_paths: {priority: priority.name, creator: creator.username}
    wide:
      records_path: "/issue?creation=${since};&@fields=title,priority.name,creator.username"
    since_format: &since "%Y-%m-%d.%H:%M:%S"
    auth: &auth {basic_env: ROUNDUP_READ_LOGIN}
  notes:
    kind: rest
    base_url: http://127.0.0.1:8080/tracker/rest/data
    # A message knows its issue once schema.py gives the issue
    # `messages=Multilink("msg", rev_multilink="issue")`.
    records_path: "/msg?issue=${number}&@verbose=3&@fields=content,author,issue"
    records_key: data.collection
    field_paths: {text: content, author: author.username, issue: issue.0.id}
    wide:
      records_path: "/msg?creation=${since};&@verbose=3&@fields=content,author,issue"
    since_format: *since
    ignore_fields: [activity]
    auth: *auth
