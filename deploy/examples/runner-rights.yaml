# Apply this on each member, in the Pool's namespace. It lets a runner set the label atoll.dev/busy on its own pod, and nothing else.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: runner
rules: [{apiGroups: [""], resources: [pods], verbs: [patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: runner
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: runner}
subjects: [{kind: ServiceAccount, name: runner}]
---
# RBAC cannot limit a right to one's own pod, or to one label.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: atoll-runner
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}]
  matchConditions:
    - name: runner
      expression: request.userInfo.username == 'system:serviceaccount:' + request.namespace + ':runner'
  variables:
    - {name: now, expression: object.metadata}
    - {name: was, expression: oldObject.metadata}
  validations:
    - message: a runner may patch only its own pod
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/pod-uid'].orValue([]) == [variables.was.uid]
    - message: a runner may change only the label atoll.dev/busy
      expression: >-
        object.spec == oldObject.spec && variables.now.?annotations == variables.was.?annotations &&
        variables.now.?finalizers == variables.was.?finalizers && variables.now.?ownerReferences == variables.was.?ownerReferences &&
        [variables.now.labels, variables.was.labels].all(labels, labels.all(key,
          key == 'atoll.dev/busy' || variables.now.labels[?key] == variables.was.labels[?key]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: atoll-runner
spec:
  policyName: atoll-runner
  validationActions: [Deny]
