# Visibility at JFK by the hour, day and week. Run it with `nlsp run configs/timeavg-jfk.yaml`.
experiment: timeavg
data: jfk-weather
windows: [1, day, 7d]
min_coverage: 0.8  # a week with a missing hour is still a week
