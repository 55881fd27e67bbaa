# Fills an empty Redmine: one project, three users, and issues with 105 time entries each.
Redmine::DefaultData::Loader.load("en")
Setting.rest_api_enabled = "1"
Setting.login_required = "1"

project = Project.create!(name: "Office", identifier: "office", is_public: false)
reader = Role.create!(name: "Reader", permissions: %i[view_issues view_time_entries])
roles = {robot: Role.find_by!(name: "Developer"), colleague: Role.find_by!(name: "Manager"), auditor: reader}
names = {robot: %w[Entry Robot], colleague: %w[Test Colleague], auditor: %w[Test Auditor]}
users = roles.to_h do |login, role|
  user = User.new(firstname: names[login][0], lastname: names[login][1], mail: "#{login}@example.org")
  user.login = login.to_s
  user.password = ENV.fetch("REDMINE_PASSWORD")
  user.mail_notification = login == :colleague ? "all" : "none"
  user.save!
  Member.create!(project: project, user: user, roles: [role])
  user.api_key
  [login, user]
end

tracker, colleague = Tracker.find_by!(name: "Support"), users[:colleague]
activity = TimeEntryActivity.find_by!(name: "Design")
(1..Integer(ARGV[0])).each do |number|
  issue = Issue.new(project: project, tracker: tracker, author: colleague, subject: "Printer in room #{100 + number}")
  issue.notify = false
  issue.save!
  day = Date.today - 7
  entry = {project_id: project.id, issue_id: issue.id, user_id: colleague.id, author_id: colleague.id,
           activity_id: activity.id, hours: 0.5, spent_on: day, tyear: day.year, tmonth: day.month,
           tweek: day.cweek, created_on: day, updated_on: day}
  TimeEntry.insert_all((1..105).map { |count| entry.merge(comments: "Earlier work #{count}") })
end
