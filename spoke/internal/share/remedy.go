package share

import (
	"strings"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// remedies are by reason, and by words in the message of the scheduler, the kubelet or the API server. The first that fits applies.
var remedies = []struct{ reason, says, remedy string }{
	{atoll.ReasonUnschedulable, silentNodes, "check that node's kubelet and network, or add nodes"},
	{atoll.ReasonUnschedulable, "ephemeral volume", "check that this member's controller-manager runs, and that no quota refuses the PersistentVolumeClaim"},
	{atoll.ReasonUnschedulable, `persistentvolumeclaim "`, "create that PersistentVolumeClaim in the Pool's namespace on this member"},
	{atoll.ReasonUnschedulable, "PersistentVolumeClaims", "check the volume's StorageClass and its provisioner on this member"},
	{atoll.ReasonUnschedulable, "free ports", "take the hostPort out of the template, or add a node for each replica"},
	{atoll.ReasonUnschedulable, "Kueue", "check that this member has that LocalQueue, and quota for a whole replica"},
	{atoll.ReasonUnschedulable, "pod group", "check that Volcano's queue is open, and that it and the nodes have room for a whole replica"},
	{atoll.ReasonUnschedulable, "", "add nodes, or lower the template's requests"},
	{atoll.ReasonNotScheduled, "Kueue", "install Kueue on this member with its integration for pods, and let it manage the namespace"},
	{atoll.ReasonNotScheduled, "Volcano", "install it there, or keep the Pool off this member"},
	{atoll.ReasonNotScheduled, "scheduler volcano", "check that it runs on this member, and that the gang's queue exists there"},
	{atoll.ReasonNotScheduled, "gates", "see why the controller that owns the scheduling gate does not remove it, or take the gate out of the template"},
	{atoll.ReasonNotScheduled, "", "check that the template's scheduler runs on this member, and read its log"},
	{atoll.ReasonStartFailed, "OOMKilled", "raise the container's memory limit"},
	{atoll.ReasonStartFailed, "exited with code", "read the container's log on this member"},
	{atoll.ReasonStartFailed, "", "read the pod's Events on this member, and mend its nodes or the template"},
	{atoll.ReasonQuotaExceeded, "", "raise the namespace's ResourceQuota on this member"},
	{atoll.ReasonImagePullFailed, "", "check the image's name and this member's access to its registry"},
	{atoll.ReasonMissingDependency, "RuntimeClass", "install that runtime and its RuntimeClass on this member, or keep the Pool off it"},
	{atoll.ReasonMissingDependency, "PriorityClass", "create that PriorityClass on this member"},
	{atoll.ReasonMissingDependency, "", "create it in the Pool's namespace on this member, or have it delivered from the hub with the label atoll.dev/deliver=true"},
}

// awaitedBy begins the message of pods that wait for a delivery, which has its own remedy.
const awaitedBy = "its pods wait, since "

// advice returns the message with its remedy.
func (h hindrance) advice() string {
	if strings.HasPrefix(h.Message, awaitedBy) {
		return h.Message
	}
	return h.Message + ": " + h.remedy()
}

func (h hindrance) remedy() string {
	for _, r := range remedies {
		if r.reason == h.Reason && strings.Contains(h.Message, r.says) {
			return r.remedy
		}
	}
	return "change the template, or the member's policy"
}
