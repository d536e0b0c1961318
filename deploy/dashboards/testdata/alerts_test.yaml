# For `promtool test rules`. Each alert has a series that must fire it, and one that must not.
rule_files: [../alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'atoll_hub_active{pod="a"}', values: 1x5 0x10}
      - {series: 'atoll_hub_active{pod="standby"}', values: 0x16}
    alert_rule_test:
      - {alertname: AtollHubDown, eval_time: 5m}
      - alertname: AtollHubDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No hub process leads, so nothing fails over and hub Claims wait. Run atoll doctor."}

  - interval: 1m
    input_series:
      - {series: 'atoll_member_connected{member="silent"}', values: 0x70}
      - {series: 'atoll_member_connected{member="dead"}', values: 1x70}
      - {series: 'atoll_member_connected{member="short"}', values: 1x3 0 1x66}
      - {series: 'atoll_member_nodes{member="silent",state="ready"}', values: 0x70}
      - {series: 'atoll_member_nodes{member="silent",state="not_ready"}', values: 4x70}
      - {series: 'atoll_member_nodes{member="dead",state="ready"}', values: 0x70}
      - {series: 'atoll_member_nodes{member="dead",state="not_ready"}', values: 4x70}
      - {series: 'atoll_member_nodes{member="short",state="ready"}', values: 3x70}
      - {series: 'atoll_member_nodes{member="short",state="not_ready"}', values: 1x70}
      - {series: 'atoll_member_suspected_nodes{member="short"}', values: 1x70}
      - {series: 'atoll_member_suspected_nodes{member="silent"}', values: 1x70}
      - {series: 'atoll_member_suspected_nodes{member="dead"}', values: 0x10 4 0x58}
      - {series: 'atoll_member_orphans{member="short"}', values: 1x70}
      - {series: 'atoll_member_orphans{member="dead"}', values: 0x70}
      - {series: 'atoll_recoveries_total{member="short",cause="Failed",outcome="lost"}', values: 0+5x70}
      - {series: 'atoll_recoveries_total{member="dead",cause="Failed",outcome="lost"}', values: 0 500x69}
      - {series: 'atoll_recoveries_total{member="dead",cause="Deleted",outcome="lost"}', values: 0+5x70}
    alert_rule_test:
      - alertname: AtollMemberSilent
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, member: silent}
            exp_annotations: {summary: Member silent does not report. Run atoll doctor on it.}
      - alertname: AtollMemberNodesDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, member: dead, state: not_ready}
            exp_annotations: {summary: No node of member dead is Ready.}
      - alertname: AtollNodesSuspected
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, member: short}
            exp_annotations: {summary: Nodes of member short stay Ready without renewing their Leases. Run atoll doctor.}
      - alertname: AtollReplicasFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, member: short, cause: Failed}
            exp_annotations: {summary: Replicas on short keep failing (Failed). atoll explain pool shows the last failure.}
      - alertname: AtollOrphans
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: info, member: short}
            exp_annotations: {summary: Member short runs shares that the hub does not know. Run atoll orphans list.}

  - interval: 1m
    input_series:
      - {series: 'atoll_pool_desired_replicas{namespace="ci",pool="sick"}', values: 10x20}
      - {series: 'atoll_pool_unplaced_replicas{namespace="ci",pool="sick"}', values: 3x20}
      - {series: 'atoll_pool_stalled{namespace="ci",pool="sick"}', values: 1x20}
      - {series: 'atoll_pool_replicas{namespace="ci",pool="sick",state="idle"}', values: 2x20}
      - {series: 'atoll_pool_replicas{namespace="ci",pool="sick",state="claimed"}', values: 2x20}
      - {series: 'atoll_pool_replicas{namespace="ci",pool="sick",state="lost"}', values: 6x20}
      - {series: 'atoll_claim_longest_wait_seconds{namespace="ci",pool="sick"}', values: 0+60x20}
      - {series: 'atoll_pool_desired_replicas{namespace="ci",pool="busy"}', values: 10x20}
      - {series: 'atoll_pool_unplaced_replicas{namespace="ci",pool="busy"}', values: 0x14 1x5}
      - {series: 'atoll_pool_stalled{namespace="ci",pool="busy"}', values: 0x20}
      - {series: 'atoll_pool_replicas{namespace="ci",pool="busy",state="idle"}', values: 0x20}
      - {series: 'atoll_pool_replicas{namespace="ci",pool="busy",state="claimed"}', values: 9x20}
      - {series: 'atoll_claim_longest_wait_seconds{namespace="ci",pool="busy"}', values: 20x20}
    alert_rule_test:
      - alertname: AtollReplicasUnplaced
        eval_time: 16m
        exp_alerts:
          - exp_labels: &sick {severity: warning, namespace: ci, pool: sick}
            exp_annotations: {summary: 3 replicas fit on no member. Run atoll explain pool sick -n ci.}
      - alertname: AtollPoolDegraded
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ci, pool: sick}
            exp_annotations: {summary: Over a quarter of the Pool is missing. Run atoll explain pool sick -n ci.}
      - alertname: AtollPoolStalled
        eval_time: 16m
        exp_alerts:
          - exp_labels: *sick
            exp_annotations: {summary: The Pool's spec is invalid or its rollout has stalled. Run atoll explain pool sick -n ci.}
      - alertname: AtollClaimWaiting
        eval_time: 16m
        exp_alerts:
          - exp_labels: *sick
            exp_annotations: {summary: A Claim has waited for over ten minutes. Run atoll status -A.}

  - interval: 1m
    input_series:
      - {series: 'atoll_pool_undelivered{namespace="ci",pool="sick",reason="SourceMissing"}', values: 1x20}
      - {series: 'atoll_pool_undelivered{namespace="ci",pool="mended",reason="SourceMissing"}', values: 1x12 stale}
      - {series: 'atoll_claims_undelivered{namespace="ci",pool="sick",reason="SourceMissing"}', values: 2x20}
      - {series: 'atoll_claims_undelivered{namespace="ci",pool="new",reason="SourceMissing"}', values: _x14 1x5}
      - {series: 'atoll_team_held_replicas{namespace="ci",pool="p",team="over"}', values: 3x20}
      - {series: 'atoll_team_waiting_replicas{namespace="ci",pool="p",team="over"}', values: 2x20}
      - {series: 'atoll_team_limit_replicas{namespace="ci",pool="p",team="over"}', values: 4x20}
      - {series: 'atoll_team_held_replicas{namespace="ci",pool="p",team="within"}', values: 2x20}
      - {series: 'atoll_team_waiting_replicas{namespace="ci",pool="p",team="within"}', values: 2x20}
      - {series: 'atoll_team_limit_replicas{namespace="ci",pool="p",team="within"}', values: 4x20}
      - {series: 'atoll_team_held_replicas{namespace="ci",pool="p",team="lowered"}', values: 9x20}
      - {series: 'atoll_team_waiting_replicas{namespace="ci",pool="p",team="lowered"}', values: 0x20}
      - {series: 'atoll_team_limit_replicas{namespace="ci",pool="p",team="lowered"}', values: 4x20}
    alert_rule_test:
      - alertname: AtollPoolUndelivered
        eval_time: 16m
        exp_alerts:
          - exp_labels: &undelivered {severity: warning, namespace: ci, pool: sick, reason: SourceMissing}
            exp_annotations: {summary: A dependency is not delivered (SourceMissing). Run atoll explain pool sick -n ci.}
      - alertname: AtollClaimDataUndelivered
        eval_time: 16m
        exp_alerts:
          - exp_labels: *undelivered
            exp_annotations: {summary: The pods of Claims for the Pool sick lack their data (SourceMissing). Run atoll explain claim on each.}
      - alertname: AtollTeamAtLimit
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: info, namespace: ci, pool: p, team: over}
            exp_annotations: {summary: Namespace over waits at its limit. Run atoll explain pool p -n ci.}
      - {alertname: AtollGatewayDown, eval_time: 16m}

  - interval: 1m
    input_series:
      - {series: 'atoll_gateway_agents{pod="a"}', values: 2x10 stale}
      - {series: 'atoll_gateway_agents{pod="b"}', values: 1x10 stale}
      - {series: 'atoll_gateway_agent_connected{pod="a",member="whole"}', values: 1x10 stale}
      - {series: 'atoll_gateway_agent_connected{pod="b",member="whole"}', values: 1x10 stale}
      - {series: 'atoll_gateway_agent_connected{pod="a",member="half"}', values: 1x10 stale}
      - {series: 'atoll_gateway_agent_connected{pod="a",member="gone"}', values: 1 stale}
      - {series: 'atoll_gateway_agent_connected{pod="a",member="silent"}', values: 1 stale}
      - {series: 'atoll_member_connected{member="whole"}', values: 1x20}
      - {series: 'atoll_member_connected{member="half"}', values: 1x20}
      - {series: 'atoll_member_connected{member="gone"}', values: 1x20}
      - {series: 'atoll_member_connected{member="never"}', values: 1x20}
      - {series: 'atoll_member_connected{member="silent"}', values: 0x20}
    alert_rule_test:
      - alertname: AtollAgentNotAtGateway
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, member: half}
            exp_annotations: {summary: The agent of half is connected to only 1 of the gateway's replicas. Run atoll doctor.}
          - exp_labels: {severity: warning, member: gone}
            exp_annotations: {summary: The agent of gone is connected to only 0 of the gateway's replicas. Run atoll doctor.}
      - {alertname: AtollGatewayDown, eval_time: 9m}
      - {alertname: AtollAgentNotAtGateway, eval_time: 19m}
      - alertname: AtollGatewayDown
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No replica of the gateway runs, so no claimed pod can be reached. Run atoll doctor."}
