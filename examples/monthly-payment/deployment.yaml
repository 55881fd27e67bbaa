# For `readback clinic`, which prints the environment variables named here.
app:
  name: demo-clinic
  url: http://127.0.0.1:8765
  secrets: {username: {env: CLINIC_USER}, password: {env: CLINIC_PASSWORD}}
effects:
  kind: sql
  url_env: CLINIC_DATABASE_URL
  sql_query: SELECT * FROM payments WHERE account = :account
  wide: {sql_query: "SELECT * FROM payments WHERE updated_at >= :since"}
sources:
  accounts:
    kind: sql
    url_env: CLINIC_DATABASE_URL
    sql_query: SELECT * FROM accounts WHERE number = :account
    wide: {sql_query: "SELECT * FROM accounts WHERE updated_at >= :since"}
    ignore_fields: [updated_at]
