package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/manifest"
)

func addFiles(cmd *cobra.Command, files *[]string) {
	cmd.Flags().StringArrayVarP(files, "filename", "f", nil, "A YAML or JSON file, or - for standard input; may be repeated")
	_ = errors.Join(cmd.MarkFlagRequired("filename"), cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
}

func readFiles(cmd *cobra.Command, files []string) (all []manifest.Document, err error) {
	for _, name := range files {
		docs, err := readFile(cmd, name)
		if err != nil {
			return nil, err
		}
		all = append(all, docs...)
	}
	return all, nil
}

func readFile(cmd *cobra.Command, name string) ([]manifest.Document, error) {
	if name == "-" {
		return manifest.Read("stdin", cmd.InOrStdin())
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return manifest.Read(name, file)
}
