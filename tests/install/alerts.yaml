# For `promtool test rules`. Each case asks which alerts fire after 40 minutes.
rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'berth_leader{namespace="berth-system", pod="a"}', values: 1x40}
      - {series: 'berth_leader{namespace="berth-system", pod="b"}', values: 0x40}
      - {series: 'berth_leader{namespace="berth-shadow", pod="c"}', values: 1x40}
      - {series: 'berth_config_valid{namespace="berth-system"}', values: 1x40}
      - {series: 'berth_binds_total{namespace="berth-system", result="refused"}', values: 0x34 1x5}
      - {series: 'berth_waiting_pods{namespace="berth-system", reason="NoNodeFits"}', values: 9x40}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 40m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'berth_leader{namespace="berth-system", pod="a"}', values: 0x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 40m, exp_samples: [{labels: '{alertname="BerthHasNoLeader"}', value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'berth_leader{namespace="berth-system", pod="a"}', values: 1x40}
      - {series: 'berth_leader{namespace="berth-system", pod="b"}', values: 1x40}
      - {series: 'berth_config_valid{namespace="berth-system"}', values: 0x40}
      - {series: 'berth_binds_total{namespace="berth-system", result="refused"}', values: 0+1x40}
      - {series: 'berth_waiting_pods{namespace="berth-system", reason="Unsupported"}', values: 1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="BerthHasSeveralLeaders"}', value: 1}
          - {labels: '{alertname="BerthConfigurationRefused"}', value: 1}
          - {labels: '{alertname="BerthBindsRefused"}', value: 1}
          - {labels: '{alertname="BerthPodsCannotBeServed"}', value: 1}
