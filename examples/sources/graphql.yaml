# Datasette with datasette-graphql, over the clinic's database.
effects:
  kind: graphql
  base_url: http://127.0.0.1:8001/graphql
  graphql_query: |
    query ($mrn: String!, $after: String) {
      records(filter: {patient_id: {eq: $mrn}}, first: 50, after: $after) {
        nodes { id patient_id type note author }
        pageInfo { hasNextPage endCursor }
      }
    }
  graphql_records_path: records
  wide:
    graphql_query: |
      query ($since: String!, $after: String) {
        records(filter: {updated_at: {gte: $since}}, first: 50, after: $after) {
          nodes { id patient_id type note author }
          pageInfo { hasNextPage endCursor }
        }
      }
