package route

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler/frontier"
)

func TestALoginThatAnotherProcessTookIsWaitedForOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logins := NewLogins()
		waitOfARejectedPage := func() time.Duration {
			var page Goal
			page.Tries.NotBefore = time.Now()
			_, wait := logins.Begin("https://shop.test/", page)
			return wait
		}
		login := frontier.Task{Key: "send https://shop.test/login " + strings.Repeat("00", idBytes) + "+run.0", Urgent: true}
		logins.End("https://shop.test/first", Goal{}, []frontier.Task{login}, false, false)
		assert.Positive(t, waitOfARejectedPage())
		time.Sleep(maxLoginWait)
		assert.Zero(t, waitOfARejectedPage())
	})
}
