package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestBrokerSettings(t *testing.T) {
	const rabbit, rocket = "canal.serverMode=rabbitmq|", "canal.serverMode=RocketMQ|"
	for _, c := range []struct{ settings, env, want string }{
		{settings: rabbit + "rabbitmq.host=amqp-1|rabbitmq.deliveryMode=2", want: "&{amqp://amqp-1:5672 / guest guest     false 0}"},
		{settings: rabbit + "rabbitmq.host=amqps://u:p%2F%40@mq/a%2Fb?heartbeat=5", want: "&{amqps://mq:5671?heartbeat=5 a/b u p/@     false 0}"},
		{
			settings: rabbit + "rabbitmq.host=amqp://u:p@mq:1/a|rabbitmq.username=v|rabbitmq.password=q|rabbitmq.virtual.host=/b",
			want:     "&{amqp://mq:1 /b v q     false 0}",
		},
		{
			settings: rabbit + "rabbitmq.host=[::1]:1|rabbitmq.exchange=x|rabbitmq.queue=q|rabbitmq.routingKey=#|rabbitmq.deliveryMode=Topic",
			want:     "&{amqp://[::1]:1 / guest guest x q topic # false 0}",
		},
		{
			settings: rabbit + "canal.mq.servers=amqps://u:p@old|rabbitmq.host=new|canal.mq.vhost=v|canal.mq.exchange=x",
			want:     "&{amqps://old:5671 v u p x    false 0}",
		},
		{settings: rabbit + "canal.mq.servers=old", env: "rabbitmq.host=new", want: "&{amqp://new:5672 / guest guest     false 0}"},
		{settings: rocket + "canal.aliyun.accessKey=alone", want: "&{[127.0.0.1:9876] test     4194304}"},
		{
			settings: rocket + "rocketmq.namesrv.addr=a:1;b:2;|rocketmq.namespace=n|rocketmq.tag=t|canal.aliyun.accessKey=k|canal.aliyun.secretKey=s",
			want:     "&{[a:1 b:2] test n t k s 4194304}",
		},
		{
			settings: rocket + "canal.mq.servers=old:1|rocketmq.namesrv.addr=new:1|canal.mq.producerGroup=g|rocketmq.producer.group=test|canal.mq.namespace=n",
			want:     "&{[old:1] g n    4194304}",
		},
		{settings: rocket + "rocketmq.namesrv.addr=http://MQ_INST_1_Ab.mq.example:80", want: "&{[MQ_INST_1_Ab.mq.example:80] test MQ_INST_1_Ab    4194304}"},
	} {
		all := must(loadAll(confWith(t, strings.ReplaceAll(c.settings, "|", "\n"), ""), c.env))(t)
		mq := all.Instances[0].MQ
		got := strings.Trim(fmt.Sprint(mq.RabbitMQ, mq.RocketMQ), "<nil> ")
		if got != c.want || len(all.Warnings) > 0 {
			t.Errorf("%s: got %s and the warnings %q, want %s", c.settings, got, all.Warnings, c.want)
		}
	}
}

func TestStockConfFeedsEachBroker(t *testing.T) {
	load := func(environ ...string) MQ {
		return must(loadAll(copyOf(t, "testdata/stock-1.1.8"), append(environ, "canal.mq.partitionHash=.*", "canal.mq.enableDynamicQueuePartition=true")...))(t).Instances[0].MQ
	}
	rabbit, rocket := load("canal.serverMode=rabbitMQ", "rabbitmq.host=mq"), load("canal.serverMode=rocketMQ")
	assertEqual(t, *rabbit.RabbitMQ, RabbitMQ{URI: "amqp://mq:5672", VirtualHost: "/", User: "guest", Password: "guest"})
	assertEqual(t, *rocket.RocketMQ, RocketMQ{NameServers: []string{"127.0.0.1:9876"}, Group: "test", MaxMessageSize: 4 << 20})
	assertEqual(t, []string{rabbit.PartitionHash, rocket.PartitionHash}, []string{"", ".*"})
	assertEqual(t, []bool{rabbit.AllPartitions, rocket.AllPartitions}, []bool{false, true})
}
