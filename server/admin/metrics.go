package admin

import (
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/canal-server/canal-server/instance"
	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/server/tcp"
)

// The names, types and labels that begin with canal_instance are Canal's, so that its dashboards work.
func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"destination"}, labels...), nil)
}

// A figure is a metric that is read off a destination's status.
type figure struct {
	*prometheus.Desc
	kind   prometheus.ValueType
	labels []string
	// of gives a subscription's share: counters are added up, and the worst gauge is taken.
	of func(instance.Traffic) int64
}

func counter(name, help string, of func(instance.Traffic) int64) figure {
	return figure{Desc: describe("canal_instance_"+name, help), kind: prometheus.CounterValue, of: of}
}

func delay(name, help string, of func(instance.Traffic) time.Duration) figure {
	return figure{
		Desc: describe("canal_instance_"+name+"_delay", help), kind: prometheus.GaugeValue,
		of: func(t instance.Traffic) int64 { return of(t).Milliseconds() },
	}
}

// parserCounter has the label by which Canal tells the sources of a group apart.
func parserCounter(name, help string, of func(instance.Traffic) int64) figure {
	return figure{Desc: describe("canal_instance_"+name, help, "parser"), kind: prometheus.CounterValue, labels: []string{"0"}, of: of}
}

func blocked(t instance.Traffic) int64 { return t.Blocked.Milliseconds() }

var figures = []figure{
	parserCounter("received_binlog_bytes", "Bytes read from the source.", func(t instance.Traffic) int64 { return t.Received }),
	parserCounter("publish_blocking_time", "The same as the sink blocking time.", blocked),
	counter("sink_blocking_time", "Milliseconds that reading has waited for consumers.", blocked),
	counter("transactions", "Transactions read that had something to deliver.", func(t instance.Traffic) int64 { return t.Transactions }),
	counter("store_produce_seq", "Events put into the buffer.", func(t instance.Traffic) int64 { return t.PutEvents }),
	counter("store_consume_seq", "Events that have left it.", func(t instance.Traffic) int64 { return t.AckedEvents }),
	counter("store_produce_mem", "Bytes put into the buffer.", func(t instance.Traffic) int64 { return t.PutBytes }),
	counter("store_consume_mem", "Bytes that have left it.", func(t instance.Traffic) int64 { return t.AckedBytes }),
	counter("put_rows", "Rows sent for the first time.", func(t instance.Traffic) int64 { return t.NewRows }),
	counter("get_rows", "Rows sent, repeats included.", func(t instance.Traffic) int64 { return t.SentRows }),
	counter("ack_rows", "Rows acked.", func(t instance.Traffic) int64 { return t.AckedRows }),
	delay("traffic", "Milliseconds that reading is behind the source.", func(t instance.Traffic) time.Duration { return t.ReadLag }),
	delay("put", "The same as the traffic delay.", func(t instance.Traffic) time.Duration { return t.ReadLag }),
	delay("get", "Age in milliseconds of the oldest change that is not sent.", func(t instance.Traffic) time.Duration { return t.SendLag }),
	delay("ack", "Age in milliseconds of the oldest change that is not acked.", func(t instance.Traffic) time.Duration { return t.AckLag }),
}

var (
	active        = describe("canal_instance", "1 where the destination is active.", "mode")
	parserMode    = describe("canal_instance_parser_mode", "1, with how the binlog is parsed.", "parallel")
	buffer        = describe("canal_instance_store", "1, with the buffer's settings.", "batchMode", "size")
	subscriptions = describe("canal_instance_subscriptions", "Subscriptions that are stored.")

	state     = describe("canal_state", "1 for the state that the destination is in, and 0 for the others.", "state")
	lastError = describe("canal_last_error_timestamp_seconds", "When the destination last had a fault, with its cause and remedy.", "error")
	lag       = describe("canal_lag_seconds", "Age of the oldest change that is not acked; 0 when there is none.")
)

// Describe makes Reports an unchecked prometheus.Collector, as its destinations come and go.
func (Reports) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (reports Reports) Collect(metrics chan<- prometheus.Metric) {
	for name, report := range reports() {
		emit := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
			metrics <- prometheus.MustNewConstMetric(desc, kind, value, append([]string{asLabel(name)}, labels...)...)
		}
		report.collect(emit)
	}
}

// asLabel mends text that is not UTF-8, on which the library panics.
func asLabel(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func (r Report) collect(emit func(*prometheus.Desc, prometheus.ValueType, float64, ...string)) {
	for _, s := range instance.States {
		emit(state, prometheus.GaugeValue, map[bool]float64{true: 1}[s == r.State], string(s))
	}
	if r.LastFault != nil {
		emit(lastError, prometheus.GaugeValue, float64(r.LastFault.At.Unix()), asLabel(r.LastFault.Error))
	}
	if r.Subscriptions == nil {
		return
	}
	emit(active, prometheus.GaugeValue, 1, "spring")
	emit(parserMode, prometheus.GaugeValue, 1, "false")
	emit(buffer, prometheus.GaugeValue, 1, r.BatchMode, strconv.Itoa(r.BufferSize))
	emit(subscriptions, prometheus.GaugeValue, float64(len(r.Subscriptions)))
	var worst time.Duration
	for _, s := range r.Subscriptions {
		worst = max(worst, s.Traffic.AckLag)
	}
	emit(lag, prometheus.GaugeValue, worst.Seconds())
	for _, f := range figures {
		var value int64
		for _, s := range r.Subscriptions {
			if f.kind == prometheus.CounterValue {
				value += f.of(s.Traffic)
			} else {
				value = max(value, f.of(s.Traffic))
			}
		}
		emit(f.Desc, f.kind, float64(value), f.labels...)
	}
}

// Requests counts what clients ask for.
type Requests struct {
	packets, empty, bytes, errors *prometheus.CounterVec
	latency                       *prometheus.HistogramVec
}

// NewRequests starts at zero.
func NewRequests() *Requests {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "canal_instance_client_" + name, Help: help}, append([]string{"destination"}, labels...))
	}
	return &Requests{
		packets: counter("packets", "Requests, without gets that found nothing and their acks.", "packetType"),
		empty:   counter("empty_batches", "Gets that found nothing."),
		bytes:   counter("bytes", "Bytes of replies."),
		errors:  counter("request_error", "Error replies.", "errorCode"),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "canal_instance_client_request_latency", Help: "Milliseconds to handle a request, waiting included.", Buckets: []float64{2.5, 10, 25, 100},
		}, []string{"destination"}),
	}
}

// Count adds one request.
func (r *Requests) Count(request tcp.Request) {
	name := asLabel(request.Destination)
	if _, known := canalpb.PacketType_value[request.Type]; !known {
		request.Type = "UNKNOWN" // or a client could make a series for each number
	}
	r.bytes.WithLabelValues(name).Add(float64(request.ReplySize))
	if request.Empty {
		r.empty.WithLabelValues(name).Inc()
		return
	}
	r.packets.WithLabelValues(name, request.Type).Inc()
	r.latency.WithLabelValues(name).Observe(request.Took.Seconds() * 1000)
	if request.ErrorCode != 0 {
		r.errors.WithLabelValues(name, strconv.Itoa(request.ErrorCode)).Inc()
	}
}
