# For `readback clinic`, which prints the environment variables named here.
app:
  name: demo-portal
  url: http://127.0.0.1:8765
  secrets:
    username: {env: CLINIC_USER}
    password: {env: CLINIC_PASSWORD}
    otp_seed: {env: CLINIC_OTP_SEED}
effects:
  kind: rest
  base_url: http://127.0.0.1:8765
  records_path: "/api/referrals?patient_id=${mrn}"
  records_key: referrals
  wide: {records_path: "/api/referrals?changed_since=${since}"}
  auth: {bearer_env: CLINIC_READ_TOKEN}
