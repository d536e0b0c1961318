# Health checks for Argo CD, as a patch of its ConfigMap:
#   kubectl patch configmap argocd-cm --namespace argocd --patch-file argocd-cm.yaml
data:
  resource.customizations.health.atoll.dev_Pool: |
    if obj.status == nil or obj.status.conditions == nil or obj.status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The hub has not seen this spec yet"}
    end
    local is = {}
    for _, c in ipairs(obj.status.conditions) do is[c.type] = c end
    local function say(status, c) return {status = status, message = c.reason .. ": " .. (c.message or "")} end
    if is.Stalled then return say("Degraded", is.Stalled) end
    if is.Progressing.reason == "RolloutStalled" then return say("Degraded", is.Progressing) end
    if is.Placed.status == "False" then return say("Degraded", is.Placed) end
    if is.Delivered then return say("Degraded", is.Delivered) end
    if is.Progressing.reason == "RolloutPaused" then return say("Suspended", is.Progressing) end
    if is.Reconciling then return say("Progressing", is.Reconciling) end
    return {status = "Healthy"}
  resource.customizations.health.atoll.dev_Claim: |
    if obj.status == nil or obj.status.conditions == nil then
      return {status = "Progressing", message = "The Claim has not been answered yet"}
    end
    local ready
    for _, c in ipairs(obj.status.conditions) do if c.type == "Ready" then ready = c end end
    local byPhase = {Pending = "Progressing", Bound = "Healthy", Completed = "Healthy"}
    local hopeless = ready.reason == "NotAllowed" or ready.reason == "Unsatisfiable"
    return {status = not hopeless and byPhase[obj.status.phase] or "Degraded", message = ready.reason .. ": " .. (ready.message or "")}
  resource.customizations.health.atoll.dev_Member: |
    if obj.status == nil or obj.status.conditions == nil then
      return {status = "Progressing", message = "The hub has not seen the Member yet"}
    end
    for _, c in ipairs(obj.status.conditions) do
      if c.status == "False" then
        local underWay = c.type == "Drained" or c.reason == "NotReporting"
        return {status = underWay and "Progressing" or "Degraded", message = c.reason .. ": " .. (c.message or "")}
      end
    end
    return {status = "Healthy"}
