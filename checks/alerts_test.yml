# Cases for `promtool test rules`, which watch_prometheus.py runs.
rule_files: [../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a fast burn pages while both windows burn, and only with enough requests
    interval: 1m
    input_series:
      - {series: 'goodput_burn_rate{window="1h",group="a"}', values: 1 1 20 20 20}
      - {series: 'goodput_burn_rate{window="5m",group="a"}', values: 1 90 90 90 2}
      - {series: 'goodput_window_tasks{window="1h",group="a"}', values: 500x4}
      - {series: 'goodput_burn_rate{window="1h",group="few"}', values: 100x4}
      - {series: 'goodput_burn_rate{window="5m",group="few"}', values: 100x4}
      - {series: 'goodput_window_tasks{window="1h",group="few"}', values: 3x4}
    alert_rule_test:
      - {eval_time: 1m, alertname: GoodputFastBurn, exp_alerts: []}
      - eval_time: 2m
        alertname: GoodputFastBurn
        exp_alerts:
          - exp_labels: {severity: page, group: a, window: 1h}
            exp_annotations:
              summary: The burn rate of a is 20.0 over the last hour.
              description: An hour at 14.4 uses 2% of a 30-day error budget.
      - {eval_time: 4m, alertname: GoodputFastBurn, exp_alerts: []}

  - name: slower burns
    interval: 1m
    input_series:
      - {series: 'goodput_burn_rate{window="3d"}', values: 2x70}
      - {series: 'goodput_burn_rate{window="6h"}', values: 7x70}
      - {series: 'goodput_burn_rate{window="30m"}', values: 7x10 0x59}
      - {series: 'goodput_window_tasks{window="6h"}', values: 5000x70}
      - {series: 'goodput_window_tasks{window="3d"}', values: 50000x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="GoodputSteadyBurn"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples: [{labels: '{alertname="GoodputSlowBurn"}', value: 1}]

  - name: what keeps the burn alerts silent has an alert of its own
    interval: 1m
    input_series:
      - {series: 'goodput_window_tasks{window="30m",instance="idle"}', values: 0x40}
      - {series: 'goodput_window_tasks{window="30m",instance="blind",group="quiet"}', values: 0x40}
      - {series: 'goodput_window_tasks{window="30m",instance="blind"}', values: 100x40}
      - {series: 'goodput_window_unjudged_tasks{window="30m",instance="blind"}', values: 50x40}
      - {series: 'goodput_watch_refused_total{status="413",instance="full"}', values: 0+1x40}
      - {series: 'goodput_watch_refused_total{status="404",instance="fine"}', values: 0+1x40}
      - {series: 'goodput_watch_problem_records_total{problem="malformed",instance="fine"}', values: 0 1x39}
      - {series: 'goodput_watch_uncounted_failures_total{instance="refusing"}', values: 0+90x40}
      - {series: 'goodput_window_tasks{window="5m",instance="refusing"}', values: 50x40}
      - {series: 'goodput_watch_uncounted_failures_total{instance="fine"}', values: 0+90x40}
      - {series: 'goodput_window_tasks{window="5m",instance="fine"}', values: 50000x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GoodputNoRecords",instance="idle"}', value: 1}
          - {labels: '{alertname="GoodputCannotJudge",instance="blind"}', value: 1}
          - {labels: '{alertname="GoodputRecordsLost",instance="full"}', value: 1}
          - {labels: '{alertname="GoodputUncountedFailures",instance="refusing"}', value: 1}
