// Package cli holds the commands of the atoll program.
package cli

import "github.com/spf13/cobra"

// NewRoot returns the atoll command.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "atoll",
		Short:         "Keep pools of warm pods across Kubernetes clusters",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	add("See the fleet", newStatus(), newExplain(), newPlan(), newUI(), newDoctor())
	add("Use replicas", newClaim(), newExtend(), newRelease())
	add("Reach pods", newExec(), newRun(), newCp(), newLogs(), newPortForward(), newLink(), newE2B())
	add("Manage members", newJoin(), newCordon(), newUncordon(), newDrain(), newLeave(), newOrphans())
	add("Run Atoll", newInstall(), newRestore(), newHub(), newGateway(), newAgent())
	root.AddCommand(newVersion())
	return root
}
