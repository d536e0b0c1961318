# What kwok does in place of a kubelet. No stage but pod-recover matches a pod that has started, and each patch names the
# resourceVersion it was made for, so a status that a test writes stays.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-register
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.status.conditions', operator: DoesNotExist}
  steps:
  - patch:
      subresource: status
      root: status
      template: |
        conditions:
        - {type: Ready, status: "True", reason: KubeletReady, lastHeartbeatTime: {{ Now | Quote }}, lastTransitionTime: {{ Now | Quote }}}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-start
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - key: '.status.phase == "Pending" and .status.startTime == null and .metadata.deletionTimestamp == null'
      operator: In
      values: ["true"]
  delay:
    durationFrom:
      jq: {expression: '.metadata.annotations["atoll-fleet.test/start-delay"] // "0s"'}
  steps:
  - patch:
      subresource: status
      type: strategic
      template: |
        {{- $now := Now | Quote }}
        {{- $never := eq (dig "labels" "atoll-fleet.test/start" "" .metadata) "never" }}
        {{- $initialized := not (and $never .spec.initContainers) }}
        {{- range .spec.initContainers }}{{ if contains "missing" .image }}{{ $initialized = false }}{{ end }}{{ end }}
        {{- $ready := and $initialized (not $never) }}
        {{- range .spec.containers }}{{ if contains "missing" .image }}{{ $ready = false }}{{ end }}{{ end }}
        metadata:
          resourceVersion: {{ .metadata.resourceVersion | Quote }}
        status:
          phase: {{ if $ready }}Running{{ else }}Pending{{ end }}
          startTime: {{ $now }}
          {{- if not $never }}
          {{- $ip := PodIP | Quote }}
          podIP: {{ $ip }}
          podIPs: [{ip: {{ $ip }}}]
          {{- end }}
          conditions:
          - {type: PodReadyToStartContainers, lastTransitionTime: {{ $now }}, status: {{ if $never }}"False"{{ else }}"True"{{ end }}}
          - {type: Initialized, lastTransitionTime: {{ $now }}, status: {{ if $initialized }}"True"{{ else }}"False", reason: ContainersNotInitialized{{ end }}}
          {{- range list "ContainersReady" "Ready" }}
          - {type: {{ . }}, lastTransitionTime: {{ $now }}, status: {{ if $ready }}"True"{{ else }}"False", reason: ContainersNotReady{{ end }}}
          {{- end }}
          {{- $blocked := false }}
          {{- range $field := list "initContainer" "container" }}
          {{- $init := eq $field "initContainer" }}
          {{- with index $.spec (print $field "s") }}
          {{ $field }}Statuses:
          {{- range . }}
          - name: {{ .name | Quote }}
            image: {{ .image | Quote }}
            restartCount: 0
            {{- if or $blocked $never (contains "missing" .image) }}
            ready: false
            started: false
            state:
              waiting:
                {{- if $blocked }}
                reason: PodInitializing
                {{- else if $never }}
                reason: ContainerCreating
                {{- else }}
                reason: ErrImagePull
                message: {{ printf "failed to pull image %q: not found" .image | Quote }}
                {{- end }}
            {{- $blocked = or $blocked $init }}
            {{- else }}
            ready: true
            imageID: {{ .image | Quote }}
            containerID: {{ printf "kwok://%s-%s" $.metadata.uid .name | Quote }}
            {{- if and $init (not .restartPolicy) }}
            started: false
            state: {terminated: {exitCode: 0, reason: Completed, startedAt: {{ $now }}, finishedAt: {{ $now }}}}
            {{- else }}
            started: true
            state: {running: {startedAt: {{ $now }}}}
            {{- end }}
            {{- end }}
          {{- end }}
          {{- end }}
          {{- end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-pull-backoff
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - key: >-
        .status.phase == "Pending" and .metadata.deletionTimestamp == null and
        any((.status.initContainerStatuses // []) + (.status.containerStatuses // []) | .[]; .state.waiting.reason == "ErrImagePull")
      operator: In
      values: ["true"]
  delay: {durationMilliseconds: 1000}
  steps:
  - patch:
      subresource: status
      template: |
        metadata:
          resourceVersion: {{ .metadata.resourceVersion | Quote }}
        status: {{ toJson .status | replace `"reason":"ErrImagePull"` `"reason":"ImagePullBackOff"` }}
---
# The node controller marks the pods of a failed node not Ready; a kubelet that is back corrects that.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-recover
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - key: >-
        .status.phase == "Running" and .metadata.deletionTimestamp == null and
        any(.status.conditions[]?; .type == "Ready" and .status != "True") and
        any(.status.conditions[]?; .type == "ContainersReady" and .status == "True") and
        any(.metadata.managedFields[]?; .manager == "kube-controller-manager" and
          .fieldsV1["f:status"]["f:conditions"]["k:{\"type\":\"Ready\"}"]["f:status"] != null)
      operator: In
      values: ["true"]
  steps:
  - patch:
      subresource: status
      type: strategic
      template: |
        metadata:
          resourceVersion: {{ .metadata.resourceVersion | Quote }}
        status:
          conditions:
          - {type: Ready, status: "True", lastTransitionTime: {{ Now | Quote }}}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-delete
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - key: '(.metadata.deletionGracePeriodSeconds // 0) > 0'
      operator: In
      values: ["true"]
  delay:
    durationFrom:
      jq: {expression: '.metadata.annotations["atoll-fleet.test/stop-delay"] // "0s"'}
  steps:
  - delete: true

---
# The fleet has no storage. The volumes of replicas are all bound to one made-up PersistentVolume, which satisfies the scheduler.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: volume-bind
spec:
  resourceRef: {apiGroup: v1, kind: PersistentVolumeClaim}
  selector:
    matchExpressions:
    - key: '.metadata.labels["work.atoll.dev/share"] != null and .spec.volumeName == null and .metadata.deletionTimestamp == null'
      operator: In
      values: ["true"]
  steps:
  - patch:
      template: |
        metadata:
          annotations: {pv.kubernetes.io/bind-completed: "yes"}
        spec: {volumeName: atoll-fleet}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: volume-bound
spec:
  resourceRef: {apiGroup: v1, kind: PersistentVolumeClaim}
  selector:
    matchExpressions:
    - key: '.spec.volumeName == "atoll-fleet" and .status.phase == "Pending"'
      operator: In
      values: ["true"]
  steps:
  - patch:
      subresource: status
      root: status
      template: |
        phase: Bound
