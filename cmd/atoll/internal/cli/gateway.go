package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/cert"

	"github.com/atoll-dev/atoll/hub/e2b"
	"github.com/atoll-dev/atoll/hub/gateway"
)

func newGateway() *cobra.Command {
	var flags serverFlags
	var options gateway.Options
	var domain string
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Run a replica of the gateway, through which users reach their pods",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options.Address = strings.TrimRight(options.Address, "/")
			if err := checkGateway(options, domain); err != nil {
				return exitError{exitInvalid, err}
			}
			if options.Config, err = flags.start(); err != nil {
				return err
			}
			options.Process, options.Extend = flags.Options, e2b.Extend(options.Config, domain)
			return gateway.Run(cmd.Context(), options)
		},
	}
	flags.add(cmd, "the hub")
	host, _ := os.Hostname()
	cmd.Flags().StringVar(&options.Name, "name", cmp.Or(os.Getenv("POD_NAME"), strings.ToLower(host)), "a name that no other replica has; by default $POD_NAME, or else the host's")
	cmd.Flags().StringVar(&options.Listen, "listen", ":8090", "where to serve users and agents, in plain HTTP")
	cmd.Flags().StringVar(&options.Address, "address", "", "the URL at which users and agents reach the gateway, if it has one")
	cmd.Flags().StringVar(&options.Authority, "address-ca", "", "the certificates that vouch for --address, as PEM text, if the public ones do not")
	cmd.Flags().StringVar(&domain, "e2b-domain", "", "a domain all of whose names lead to the gateway, for the ports of E2B sandboxes")
	cmd.Flags().StringVar(&options.Service, "service", "atoll-gateway", "the Service in --namespace through which the hub's API server reaches the gateway; empty for none")
	return cmd
}

func checkGateway(o gateway.Options, domain string) error {
	address, err := url.Parse(o.Address)
	_, badAuthority := cert.ParseCertsPEM([]byte(o.Authority))
	switch host := (&url.URL{Host: domain}).Hostname(); {
	case domain != "" && len(validation.IsDNS1123Subdomain(host)) > 0:
		return fmt.Errorf("--e2b-domain %q is not a domain: write it without a star, as in sandboxes.example.net", domain)
	case o.Authority != "" && badAuthority != nil:
		return fmt.Errorf("--address-ca must be the certificates themselves, in PEM: %w", badAuthority)
	case len(validation.IsDNS1123Subdomain(o.Name)) > 0:
		return fmt.Errorf("--name %q cannot name an object: use lower-case letters, digits, dots and dashes", o.Name)
	case o.Service != "" && len(validation.IsDNS1123Label(o.Service)) > 0:
		return fmt.Errorf("--service %q is not the name of a Service", o.Service)
	case o.Address == "" && o.Service == "":
		return errors.New("nothing would lead to the gateway: give --address or --service")
	case o.Address != "" && (err != nil || address.Host == "" || o.Address != "http://"+address.Host && o.Address != "https://"+address.Host):
		return fmt.Errorf("--address %q is not a URL with only a scheme and a host: write it as in https://atoll.example.com", o.Address)
	}
	return nil
}
