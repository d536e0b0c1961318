---
# A deletion in the foreground has the garbage collector delete what a Member owns before the Member has been drained: its
# namespace on the hub, and its agent's credential. This refuses that for as long as the Member has the hub's finalizer.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: atoll-member-guard
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: atoll.dev/v1alpha1, kind: Member}
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: atoll.dev/member, operator: Exists}]
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces, serviceaccounts, secrets]
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [rolebindings]
  matchConditions:
    - name: garbage-collector
      expression: >-
        request.userInfo.username.matches('(garbage-collector|controller-manager)$') &&
        has(request.options.preconditions) && has(oldObject.metadata.ownerReferences)
  validations:
    - expression: >-
        !oldObject.metadata.ownerReferences.exists(owner, owner.uid == params.metadata.uid) ||
        !has(params.metadata.finalizers) || !('atoll.dev/shares' in params.metadata.finalizers)
      message: it goes once its Member has been drained
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: atoll-member-guard
spec:
  policyName: atoll-member-guard
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
