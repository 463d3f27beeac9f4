# Prometheus alert rules for `goodput watch`, with its default --windows. docs/watch.md explains them.
#
# Each burn alert needs a long window, which shows that much of the budget is gone, and a short one, which shows that
# it is still going. A series with no `group` label is of all the requests.
groups:
  - name: goodput
    rules:
      - alert: GoodputFastBurn
        expr: |
          goodput_burn_rate{window="1h"} > 14.4
          and ignoring (window) goodput_burn_rate{window="5m"} > 14.4
          and goodput_window_tasks{window="1h"} >= 20
        labels:
          severity: page
        annotations:
          summary: 'The burn rate of {{ or $labels.group "all requests" }} is {{ $value | printf "%.1f" }} over the last hour.'
          description: An hour at 14.4 uses 2% of a 30-day error budget.
      - alert: GoodputSteadyBurn
        expr: |
          goodput_burn_rate{window="6h"} > 6
          and ignoring (window) goodput_burn_rate{window="30m"} > 6
          and goodput_window_tasks{window="6h"} >= 100
        labels:
          severity: page
        annotations:
          summary: 'The burn rate of {{ or $labels.group "all requests" }} is {{ $value | printf "%.1f" }} over the last 6 hours.'
          description: Six hours at 6 use 5% of a 30-day error budget.
      - alert: GoodputSlowBurn
        expr: |
          goodput_burn_rate{window="3d"} > 1
          and ignoring (window) goodput_burn_rate{window="6h"} > 1
          and goodput_window_tasks{window="3d"} >= 1000
        for: 1h
        labels:
          severity: ticket
        annotations:
          summary: 'The burn rate of {{ or $labels.group "all requests" }} is {{ $value | printf "%.1f" }} over the last 3 days.'
          description: Three days at 1 use 10% of a 30-day error budget.

      # The burn alerts are silent when nothing is known. These say when that is so.
      - alert: GoodputNoRecords
        expr: goodput_window_tasks{window="30m", group=""} == 0
        for: 5m
        labels:
          severity: ticket
        annotations:
          summary: No request has been recorded for half an hour. Either the traffic or its records have stopped.
      - alert: GoodputCannotJudge
        expr: goodput_window_unjudged_tasks{window="30m"} / goodput_window_tasks{window="30m"} > 0.1
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: 'The records of {{ or $labels.group "all requests" }} lack a time that the SLO needs for {{ $value | humanizePercentage }} of requests.'
      - alert: GoodputUncountedFailures
        expr: |
          increase(goodput_watch_uncounted_failures_total[5m]) >= 20
          > ignoring (window) goodput_window_tasks{window="5m", group=""} / 10
        labels:
          severity: page
        annotations:
          summary: Many requests fail with no record of a model call of their own, so the burn rates leave them out.
      - alert: GoodputRecordsLost
        expr: |
          rate(goodput_watch_problem_records_total{problem="malformed"}[15m]) > 0
          or rate(goodput_watch_refused_total{status!~"401|404|405"}[15m]) > 0
          or goodput_watch_stalled == 1
        for: 20m
        labels:
          severity: ticket
        annotations:
          summary: Records keep being unreadable or turned away, so some requests may not be counted.
