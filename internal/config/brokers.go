package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"
)

// RabbitMQ says how to reach a broker, and what to declare there.
type RabbitMQ struct {
	// URI has no login in it.
	URI                         string
	VirtualHost, User, Password string
	Exchange                    string
	// ExchangeType is empty unless the exchange is to be declared, and Queue bound to it.
	Queue, ExchangeType, BindingKey string
	DropUnroutable                  bool
	MaxMessageSize                  int
}

// RocketMQ says how to reach a cluster, and how to mark messages.
type RocketMQ struct {
	NameServers           []string
	Group, Namespace, Tag string
	AccessKey, SecretKey  string
	MaxMessageSize        int
}

type brokersDraft struct {
	servers, rabbitHost, nameServers string
	aliyunUser                       string
	trace                            bool
	rabbit                           RabbitMQ
	rocket                           RocketMQ
}

const (
	keyRabbitHost   = "rabbitmq.host"
	keyExchangeType = "rabbitmq.deliveryMode"
	keyNameServers  = "rocketmq.namesrv.addr"
	keyTrace        = "rocketmq.enable.message.trace"
	keyAliyunUser   = "canal.aliyun.uid"
)

func (d *draft) brokerSettings() []setting {
	rabbit, rocket := &d.rabbit, &d.rocket
	return []setting{
		{
			key: keyRabbitHost, toml: "rabbitmq.host", value: address(&d.rabbitHost),
			doc: "RabbitMQ's `host`, `host:port`, or `amqp://` or `amqps://` URI.",
		},
		{
			key: "rabbitmq.virtual.host", aliases: []string{"canal.mq.vhost"}, toml: "rabbitmq.virtual_host", value: text(&rabbit.VirtualHost),
			doc: "Virtual host. Empty means the URI's, or `/`.",
		},
		{
			key: "rabbitmq.username", aliases: []string{"canal.mq.username"}, toml: "rabbitmq.user", value: text(&rabbit.User),
			doc: "Account. Empty means the URI's, or `guest`.",
		},
		{
			key: "rabbitmq.password", aliases: []string{"canal.mq.password"}, toml: "rabbitmq.password", value: password(&rabbit.Password),
			doc: "Its password. Empty means the URI's, or `guest`.",
		},
		{
			key: "rabbitmq.exchange", aliases: []string{"canal.mq.exchange"}, toml: "rabbitmq.exchange", value: text(&rabbit.Exchange),
			doc: "Exchange to publish to, with the topic as routing key. Empty means the default exchange.",
		},
		{
			key: "rabbitmq.queue", toml: "rabbitmq.queue", value: text(&rabbit.Queue),
			doc: "A durable queue to declare, if it is missing.",
		},
		{
			key: "rabbitmq.routingKey", toml: "rabbitmq.binding_key", value: verbatim(&rabbit.BindingKey),
			doc: "Key that binds that queue to the exchange, if the next setting is given too.",
		},
		{
			key: keyExchangeType, toml: "rabbitmq.exchange_type", value: text(&rabbit.ExchangeType),
			doc: "Type of the exchange to declare for that binding: `direct`, `fanout` or `topic`.",
		},
		{
			key: "rabbitmq.dropUnroutable", toml: "rabbitmq.drop_unroutable", fallback: "false", value: boolean(&rabbit.DropUnroutable),
			doc: "Let the broker discard a message that no queue is bound for, in place of waiting for a binding.",
		},
		{
			key: "rabbitmq.max.message.size", toml: "rabbitmq.max_message_bytes", value: integer(&rabbit.MaxMessageSize, 1<<10, 512<<20),
			doc: "The broker's `max_message_size`. Empty means its default: 128 MiB for RabbitMQ 3, else 16 MiB.",
		},

		{
			key: keyNameServers, toml: "rocketmq.name_servers", fallback: "127.0.0.1:9876", value: explicit(text(&d.nameServers)),
			doc: "RocketMQ's name servers, as `host:port`, separated by semicolons.",
		},
		{
			key: "rocketmq.producer.group", aliases: []string{"canal.mq.producerGroup"}, toml: "rocketmq.group", fallback: "test", value: text(&rocket.Group),
			doc: "Producer group.",
		},
		{
			key: "rocketmq.namespace", aliases: []string{"canal.mq.namespace"}, toml: "rocketmq.namespace", value: text(&rocket.Namespace),
			doc: "Namespace of the group and the topics.",
		},
		{
			key: "rocketmq.tag", toml: "rocketmq.tag", value: text(&rocket.Tag),
			doc: "Tag of every message.",
		},
		{
			key: "canal.mq.enableDynamicQueuePartition", toml: "rocketmq.all_queues", fallback: "false", value: boolean(&d.instance.MQ.AllPartitions),
			doc: "Hash over as many queues as a RocketMQ topic has, in place of `canal.mq.partitionsNum`.",
		},
		{
			key: "rocketmq.max.message.size", toml: "rocketmq.max_message_bytes", fallback: "4194304", value: integer(&rocket.MaxMessageSize, 4<<10, 15<<20),
			doc: "The broker's `maxMessageSize`.",
		},
		{
			key: "canal.aliyun.accessKey", aliases: []string{"canal.instance.rds.accesskey"}, toml: "rocketmq.access_key", value: password(&d.aliyunKey),
			doc: "Access key for RocketMQ's ACL.",
		},
		{
			key: "canal.aliyun.secretKey", toml: "rocketmq.secret_key", value: password(&rocket.SecretKey),
			doc: "Its secret key.",
		},
		{
			key: keyTrace, aliases: []string{"canal.mq.enableMessageTrace"}, toml: "rocketmq.trace", fallback: "false", value: boolean(&d.trace),
			doc: "Gives a warning in `rocketMQ` mode, since no trace is written.",
		},
		{
			key: keyAliyunUser, aliases: []string{"canal.mq.aliyunuid"}, value: text(&d.aliyunUser),
			doc: "Logging in to Aliyun's AMQP service with access keys; refused only in `rabbitMQ` mode, together with both keys.",
		},
	}
}

func (r *resolver) finishRabbitMQ() (err error) {
	mq, rabbit := &r.instance.MQ, r.rabbit
	if strings.Trim(r.aliyunUser, "0") != "" && r.aliyunKey != "" && r.rocket.SecretKey != "" {
		return r.entry(keyAliyunUser).fail(errors.New("not supported (logging in with access keys); remove it, and put the instance's static login in rabbitmq.username and rabbitmq.password"))
	}
	key, host := r.addressKey(keyRabbitHost), r.rabbitHost
	if key == keyServers {
		host = r.servers
	}
	if err := rabbit.locate(host); err != nil {
		return r.entry(key).fail(err)
	}
	if rabbit.Queue == "" || rabbit.Exchange == "" || rabbit.BindingKey == "" {
		rabbit.ExchangeType = ""
	} else if rabbit.ExchangeType != "" && !strings.HasPrefix(rabbit.ExchangeType, "x-") { // which is a plugin's
		if rabbit.ExchangeType, err = parseChoice(rabbit.ExchangeType, []string{"direct", "fanout", "topic", "headers"}); err != nil {
			return r.entry(keyExchangeType).fail(errors.New("is the exchange's type, despite its name; choose direct, fanout or topic"))
		}
	}
	mq.RabbitMQ, mq.Partition, mq.PartitionHash = &rabbit, 0, ""
	return nil
}

// locate takes the login out of a URI, so that no error about the rest can quote it.
func (rabbit *RabbitMQ) locate(host string) error {
	if host == "" {
		return errors.New("not set; write RabbitMQ's host:port, such as 127.0.0.1:5672")
	}
	if !strings.Contains(host, "://") {
		host = "amqp://" + host
	}
	uri, err := url.Parse(host)
	// An @ past the host means that a sign in the password has ended the host early.
	if err != nil || uri.Scheme != "amqp" && uri.Scheme != "amqps" || uri.Hostname() == "" || strings.ContainsAny(uri.Host, ",;") ||
		strings.Contains(uri.EscapedPath()+uri.RawQuery+uri.Fragment, "@") {
		return errors.New("write one host, host:port or amqp://user:password@host:port/vhost, with signs in the password written as %2F and the like")
	}
	inURI, _ := uri.User.Password()
	rabbit.User, rabbit.Password = cmp.Or(rabbit.User, uri.User.Username(), "guest"), cmp.Or(rabbit.Password, inURI, "guest")
	rabbit.VirtualHost = cmp.Or(rabbit.VirtualHost, strings.TrimPrefix(uri.Path, "/"), "/")
	port := cmp.Or(uri.Port(), map[string]string{"amqp": "5672", "amqps": "5671"}[uri.Scheme])
	rabbit.URI = (&url.URL{Scheme: uri.Scheme, Host: net.JoinHostPort(uri.Hostname(), port), RawQuery: uri.RawQuery}).String()
	return nil
}

// aliyunInstance matches the first label of an endpoint that names its own namespace.
var aliyunInstance = regexp.MustCompile(`^MQ_INST_\w+_\w+`)

func (r *resolver) finishRocketMQ() error {
	rocket := r.rocket
	key, list := r.addressKey(keyNameServers), r.nameServers
	if key == keyServers {
		list = r.servers
	}
	malformed := r.entry(key).fail(errors.New("write host:port for each name server, separated by semicolons"))
	for server := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ';' || r == ',' || r == ' ' }) {
		if hostPort(&server).set(strings.TrimPrefix(server, "http://")) != nil {
			return malformed
		}
		rocket.NameServers = append(rocket.NameServers, server)
	}
	if len(rocket.NameServers) == 0 {
		return malformed
	}
	rocket.Namespace = cmp.Or(rocket.Namespace, aliyunInstance.FindString(rocket.NameServers[0]))
	if rocket.AccessKey = r.aliyunKey; rocket.AccessKey == "" || rocket.SecretKey == "" {
		rocket.AccessKey, rocket.SecretKey = "", ""
	}
	if r.trace {
		r.warn(keyTrace, "has no effect, as no trace is written; set it to false")
	}
	r.instance.MQ.RocketMQ = &rocket
	return nil
}
