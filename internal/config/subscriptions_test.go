package config

import (
	"fmt"
	"strings"
	"testing"
)

const declared = "canal.instance.subscriptions=billing, audit\ncanal.instance.filter.regex=shop\\\\..*\ncanal.instance.filter.query.ddl=true\n"

func describeFamily(t *testing.T, dir string, environ ...string) (text string) {
	for _, member := range must(must(LoadEnv(dir, environ))(t).Family("a"))(t) {
		text += fmt.Sprintln(member.Name, member.Mode, member.Filter.Tables, member.Filter.DropDDL, member.MQ.Topic, member.MQ.Kafka.TransactionalID)
	}
	return text
}

func TestSubscriptionsInheritAllButTheOutlet(t *testing.T) {
	dir := confWith(t, "canal.serverMode=kafka\ncanal.mq.exactlyOnce=true\nkafka.transactional.id=one\n", declared)
	files{"a/instance@audit.properties": "\ufeffcanal.serverMode = kafka\r\ncanal.instance.filter.regex=shop.log\r\ncanal.instance.filter.query.ddl=false\r\n"}.writeTo(t, dir)
	const want = "a kafka shop\\..* true a one\na@billing tcp shop\\..* true  \na@audit kafka shop.log false a_audit canal-server.a@audit\n"
	if got := describeFamily(t, dir); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	if got := describeFamily(t, dir, "canal.instance.filter.regex=.*"); !strings.Contains(got, "a@audit kafka shop.log") {
		t.Errorf("the environment has widened a subscription's own filter:\n%s", got)
	}
	must(must(LoadEnv(dir, nil))(t).Convert())(t)
	if got := describeFamily(t, dir); got != want {
		t.Errorf("as TOML:\n%swant:\n%s", got, want)
	}
}

func TestSubscriptionDoesNotPublishToItsDestinationsTopics(t *testing.T) {
	dir := confWith(t, "canal.serverMode=kafka\n", declared+"canal.mq.topic=rows\ncanal.mq.ddlTopic=ddl\ncanal.mq.dynamicTopic=shop\n")
	files{"a/instance@audit.properties": "canal.serverMode=kafka"}.writeTo(t, dir)
	mq := must(must(LoadEnv(dir, nil))(t).Instance("a@audit"))(t).MQ
	if mq.Topic != "a_audit" || mq.DDLTopic != "" || mq.DynamicTopic != "" {
		t.Errorf("its topic is %q, for DDL %q, and its rules are %q", mq.Topic, mq.DDLTopic, mq.DynamicTopic)
	}
}

func TestSubscriptionMistakes(t *testing.T) {
	for _, c := range []struct {
		instance, name string
		more           files
		complaint      string
	}{
		{declared, "a@biling", nil, "a@biling is not among the canal.instance.subscriptions of a"},
		{declared, "a", files{"a/instance@Billing.toml": ""}, "no subscription is called Billing"},
		{declared, "a", files{"a/instance@audit.properties": "canal.instance.subscriptions=x"}, "cannot have any of its own"},
		{declared, "a", files{"a/instance@audit.properties": "canal.serverMode=kafak"}, "instance@audit.properties: canal.serverMode"},
		{declared, "a", files{"a@audit/instance.properties": minimalInstance}, "both a subscription and a destination"},
		{declared, "a", files{serverProperties: "canal.destinations=a,a@audit"}, "take it out of canal.destinations"},
		{"canal.instance.subscriptions=a@billing", "a", nil, "without the destination's own"},
		{"canal.instance.subscriptions=../x", "a", nil, "letters, digits"},
		{"canal.instance.subscriptions=x,X", "a", nil, "X is there twice"},
	} {
		_, err := must(LoadEnv(c.more.writeTo(t, confWith(t, "", c.instance)), nil))(t).Instance(c.name)
		if !strings.Contains(fmt.Sprint(err), c.complaint) {
			t.Errorf("got %v, want %q", err, c.complaint)
		}
	}
}

func TestDestinationMayHaveAnAtInItsName(t *testing.T) {
	dir := files{"a@b/instance.properties": minimalInstance}.writeTo(t, confWith(t, "", ""))
	if got := must(must(LoadEnv(dir, nil))(t).Instance("a@b"))(t); !strings.HasSuffix(got.Dir, "a@b") {
		t.Errorf("its directory is %s", got.Dir)
	}
}
