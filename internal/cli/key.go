package cli

import (
	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const rotateKeyMutation client.Document = `mutation { result: rotateKey }`

func (a *app) keyCommand() *cobra.Command {
	rotate := mutating(a, &cobra.Command{Use: "rotate", Short: "Add a key to the server's key file, and encrypt all secrets again with it", Args: cobra.NoArgs},
		rotateKeyMutation, named(), func(s screen, records int) { s.linef("Rewrote %s.", counted(records, "record")) })
	return parent("key", "Rotate the key that encrypts secrets", rotate)
}
