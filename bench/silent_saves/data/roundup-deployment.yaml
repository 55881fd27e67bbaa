# APP_URL is replaced for each item.
app:
  name: silent-saves
  url: APP_URL
  secrets: {username: {env: APP_USERNAME}, password: {env: APP_PASSWORD}}
effects:
  kind: rest
  base_url: APP_URL
  records_path: "/rest/data/msg?@fields=content,issue&@verbose=3"
  records_key: data.collection
  page_size: 100000  # Roundup cuts a list only when it is asked to
  field_paths: {issue_id: "$.issue[0].id"}
  auth: {basic_env: APP_READ_LOGIN}
  timeout: 5
screenshots: all  # for the proof images
ledger: sqlite:///ledger.db
