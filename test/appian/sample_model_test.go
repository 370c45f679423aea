//go:build integration

package appian_test

import (
	"os"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestTheSampleDeskWithAModel(t *testing.T) {
	w := sample(t)
	w.Env = os.Environ() // the settings for reaching Hugging Face
	w.Run("model", "pull")
	client := w.Serve().Connect()
	harness.Eventually(t, "the case about a VPN is found too", func() bool { return casesAboutConnectivity(t, client) == "[1049,1057]" })
}
