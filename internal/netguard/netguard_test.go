package netguard_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler/internal/netguard"
)

// Nothing here is dialled: the addresses are only classified.
func TestClassification(t *testing.T) {
	for _, host := range []string{
		"127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.64.0.1", "224.0.0.1",
		"::1", "::", "fe80::1%eth0", "fd00::1", "::ffff:127.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::",
		"64:ff9b::127.0.0.1", "64:ff9b::192.168.1.1", "64:ff9b:1::93.184.216.34",
	} {
		assert.ErrorIs(t, netguard.Control("tcp", net.JoinHostPort(host, "80"), nil), netguard.ErrPrivate, host)
		assert.ErrorIs(t, netguard.CheckName(host), netguard.ErrPrivate, host)
	}
	for _, host := range []string{"93.184.216.34", "::ffff:93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"} {
		assert.NoError(t, netguard.Control("tcp", net.JoinHostPort(host, "8443"), nil), host)
	}
	assert.ErrorIs(t, netguard.CheckName("App.LocalHost."), netguard.ErrPrivate)
	assert.NoError(t, netguard.CheckName("notlocalhost"))
}
