# Prometheus alert rules for Atoll. docs/metrics.md says how to load them.
groups:
  - name: atoll
    rules:
      - alert: AtollHubDown
        expr: absent(atoll_hub_active == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No hub process leads, so nothing fails over and hub Claims wait. Run atoll doctor.
      - alert: AtollMemberSilent
        expr: atoll_member_connected == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Member {{ $labels.member }} does not report. Run atoll doctor on it.
      - alert: AtollMemberNodesDown
        expr: |
          atoll_member_nodes{state="not_ready"} > 0
            and ignoring (state) atoll_member_nodes{state="ready"} == 0
            and ignoring (state) atoll_member_connected == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: No node of member {{ $labels.member }} is Ready.
      - alert: AtollNodesSuspected
        # Kubernetes marks a dead node NotReady within a minute, so a suspicion that lasts has another cause.
        expr: atoll_member_suspected_nodes > 0 and atoll_member_connected == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Nodes of member {{ $labels.member }} stay Ready without renewing their Leases. Run atoll doctor.
      - alert: AtollReplicasUnplaced
        expr: atoll_pool_unplaced_replicas > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} replicas fit on no member. Run atoll explain pool {{ $labels.pool }} -n {{ $labels.namespace }}."
      - alert: AtollPoolDegraded
        # A busy Pool is seldom wholly Ready, so this looks at how much is missing.
        expr: |
          sum without (state) (atoll_pool_replicas{state=~"idle|claimed"}) < 0.75 * atoll_pool_desired_replicas
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Over a quarter of the Pool is missing. Run atoll explain pool {{ $labels.pool }} -n {{ $labels.namespace }}.
      - alert: AtollPoolStalled
        expr: atoll_pool_stalled == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The Pool's spec is invalid or its rollout has stalled. Run atoll explain pool {{ $labels.pool }} -n {{ $labels.namespace }}.
      - alert: AtollClaimWaiting
        expr: atoll_claim_longest_wait_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: A Claim has waited for over ten minutes. Run atoll status -A.
      - alert: AtollReplicasFailing
        expr: sum by (member, cause) (increase(atoll_recoveries_total{cause!~"Deleted|Drained|NodeDeleted"}[10m])) > 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Replicas on {{ $labels.member }} keep failing ({{ $labels.cause }}). atoll explain pool shows the last failure.
      - alert: AtollOrphans
        expr: atoll_member_orphans > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Member {{ $labels.member }} runs shares that the hub does not know. Run atoll orphans list.
      - alert: AtollPoolUndelivered
        expr: atoll_pool_undelivered == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A dependency is not delivered ({{ $labels.reason }}). Run atoll explain pool {{ $labels.pool }} -n {{ $labels.namespace }}.
      - alert: AtollClaimDataUndelivered
        expr: atoll_claims_undelivered > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The pods of Claims for the Pool {{ $labels.pool }} lack their data ({{ $labels.reason }}). Run atoll explain claim on each.
      - alert: AtollTeamAtLimit
        expr: |
          atoll_team_waiting_replicas > 0
            and atoll_team_held_replicas + atoll_team_waiting_replicas > atoll_team_limit_replicas
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Namespace {{ $labels.team }} waits at its limit. Run atoll explain pool {{ $labels.pool }} -n {{ $labels.namespace }}.
      - alert: AtollGatewayDown
        # The gateway is optional, so only one that has run in the last day is missed.
        expr: count(max_over_time(atoll_gateway_agents[1d])) unless count(atoll_gateway_agents)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of the gateway runs, so no claimed pod can be reached. Run atoll doctor.
      - alert: AtollAgentNotAtGateway
        # An agent need not serve the gateway, so only one that has done so in the last day is missed.
        expr: |
          (
            count by (member) (atoll_gateway_agent_connected)
              or 0 * count by (member) (max_over_time(atoll_gateway_agent_connected[1d]))
          ) < scalar(count(atoll_gateway_agents))
            and on (member) atoll_member_connected == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The agent of {{ $labels.member }} is connected to only {{ $value }} of the gateway's replicas. Run atoll doctor.
