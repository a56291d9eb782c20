package rocketmqd

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"sync"
)

// nameServer stands in for RocketMQ's. It gives the routes that one broker has registered, for as long as that stays connected.
type nameServer struct {
	net.Listener
	mu     sync.Mutex
	broker map[string]string
	topics map[string]topicConfig
}

type topicConfig struct{ ReadQueueNums, WriteQueueNums, Perm int }

func startNameServer() (*nameServer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &nameServer{Listener: listener, topics: map[string]topicConfig{}}
	go func() {
		for conn, err := s.Accept(); err == nil; conn, err = s.Accept() {
			go s.serve(conn)
		}
	}()
	return s, nil
}

func (s *nameServer) serve(conn net.Conn) {
	defer conn.Close()
	isBroker := false
	for request, err := readCommand(conn); err == nil; request, err = readCommand(conn) {
		isBroker = isBroker || request.Code == register
		reply := s.answer(request)
		reply.Opaque, reply.Flag, reply.Fields = request.Opaque, 1, map[string]string{}
		_ = reply.write(conn) // the next read fails too
	}
	if isBroker {
		s.mu.Lock()
		defer s.mu.Unlock()
		clear(s.topics)
	}
}

func (s *nameServer) answer(request command) command {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch request.Code {
	case register:
		var body struct {
			TopicConfigSerializeWrapper struct{ TopicConfigTable map[string]topicConfig }
		}
		if err := json.Unmarshal(request.body, &body); err != nil {
			return command{Code: unsupported, Remark: err.Error()}
		}
		s.broker = request.Fields
		maps.Copy(s.topics, body.TopicConfigSerializeWrapper.TopicConfigTable)
		return command{Code: success}
	case findRoute:
		topic, found := s.topics[request.Fields["topic"]]
		if !found {
			return command{Code: noTopic}
		}
		// The real one writes a broker's id without quotes too.
		return command{Code: success, body: fmt.Appendf(nil,
			`{"brokerDatas":[{"brokerAddrs":{0:%q},"brokerName":%q,"cluster":%q}],"queueDatas":[{"brokerName":%[2]q,"perm":%[4]d,"readQueueNums":%d,"writeQueueNums":%d}]}`,
			s.broker["brokerAddr"], s.broker["brokerName"], s.broker["clusterName"], topic.Perm, topic.ReadQueueNums, topic.WriteQueueNums)}
	}
	return command{Code: unsupported}
}

func (s *nameServer) hasBroker() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.topics) > 0
}
