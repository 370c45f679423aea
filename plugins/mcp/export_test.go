package mcp

import "time"

// SetPoll and SetSessionLimits scale a configured connector down for tests.

func (c *Connector) SetPoll(every time.Duration) { c.watch.pollEvery = every }

func (c *Connector) SetSessionLimits(limit int, idleAfter time.Duration) {
	c.sessions.limit, c.sessions.idleAfter = limit, idleAfter
}
