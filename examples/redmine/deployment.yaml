app:
  name: redmine
  url: http://127.0.0.1:3000
  secrets: {username: {env: REDMINE_USER}, password: {env: REDMINE_PASSWORD}}
sources:
  time:
    kind: rest
    base_url: http://127.0.0.1:3000
    records_path: "/time_entries.json?issue_id=${issue}&limit=100"
    records_key: time_entries
    records_total_path: total_count
    auth: &key {header: X-Redmine-API-Key, value_env: REDMINE_READ_KEY}
  issues:
    kind: rest
    base_url: http://127.0.0.1:3000
    records_path: "/issues/${issue}.json"
    records_key: issue
    ignore_fields: [updated_on, closed_on, spent_hours, total_spent_hours, status.id, status.is_closed]
    auth: *key
  time_rows:
    kind: sql
    url_env: REDMINE_DATABASE_URL
    sql_query: >
      SELECT t.id, issue_id, hours, comments, login
      FROM time_entries t JOIN users u ON u.id = t.user_id WHERE issue_id = :issue
    wide:
      sql_query: >
        SELECT t.id, issue_id, hours, comments, login
        FROM time_entries t JOIN users u ON u.id = t.user_id WHERE t.updated_on >= :since
  journals:
    kind: sql
    url_env: REDMINE_DATABASE_URL
    sql_query: >
      SELECT j.id, journalized_id AS issue_id, notes, login,
        ARRAY(SELECT value FROM journal_details WHERE journal_id = j.id AND property = 'attachment') AS file
      FROM journals j JOIN users u ON u.id = j.user_id WHERE journalized_id = :issue
    wide:
      sql_query: >
        SELECT j.id, journalized_id AS issue_id, notes, login,
          ARRAY(SELECT value FROM journal_details WHERE journal_id = j.id AND property = 'attachment') AS file
        FROM journals j JOIN users u ON u.id = j.user_id WHERE j.created_on >= :since
  files:
    kind: document-hash
    root: /var/lib/redmine/default/files
    pattern: "*/*/*_${report.name}"
    extract: {name: '^\d+_(?P<original>.+)'}
  mail:
    kind: email
    root: /var/mail/redmine
    extract: {text: 'Report of (?P<visit>\S+) attached\.'}
    timeout: 30
