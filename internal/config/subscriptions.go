package config

func (d *draft) subscriptionSettings() []setting { return nil }
