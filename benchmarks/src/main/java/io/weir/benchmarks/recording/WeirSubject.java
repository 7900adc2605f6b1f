package io.weir.benchmarks.recording;

import io.weir.core.Peer;
import io.weir.core.Recorder;
import io.weir.core.Telemetry;
import io.weir.spi.Exporter;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.spi.TransferScope;
import java.time.Duration;
import java.util.Arrays;

/** Weir as it is deployed: default settings, and the Prometheus exporter on. */
final class WeirSubject implements Subject {
  private final Telemetry telemetry;
  private final Peer[] peers;
  private final boolean recorders;

  WeirSubject(boolean recorders, boolean withPeers, boolean withReader) {
    this.recorders = recorders;
    telemetry = agent().start();
    if (withReader) {
      telemetry.addExporter("reader", new TransferSink());
    }
    peers = new Peer[withPeers ? PEERS : 0];
    Arrays.setAll(peers, i -> telemetry.peer("tcp", Series.peer(2 * i)));
  }

  static Telemetry.Builder agent() {
    return Telemetry.builder("benchmark")
        .set("strict", "yes")
        .set("enable", "yes")
        .set("exporter", "prometheus")
        .set("prometheus.port", "0")
        .set("prometheus.local", "yes");
  }

  @Override
  public Writer writer() {
    Telemetry shared = telemetry;
    Peer[] named = peers;
    if (!recorders) {
      return named.length == 0
          ? (peer, direction, bytes, post, total) -> shared.transfer(direction, bytes, post, total)
          : (peer, direction, bytes, post, total) ->
              shared.transfer(named[peer], direction, bytes, post, total);
    }
    Recorder own = telemetry.recorder();
    return named.length == 0
        ? (peer, direction, bytes, post, total) -> own.transfer(direction, bytes, post, total)
        : (peer, direction, bytes, post, total) ->
            own.transfer(named[peer], direction, bytes, post, total);
  }

  @Override
  public Counts counts() {
    Snapshot snapshot = telemetry.snapshot();
    return new Counts(
        snapshot.sum(Metrics.RECORDS_QUEUED), snapshot.sum(Metrics.RECORDS_OVERFLOWED));
  }

  @Override
  public void close() {
    telemetry.close();
  }

  /** Takes every transfer. It cannot keep up, so producers also pay for counting what it misses. */
  static final class TransferSink implements Exporter {
    @Override
    public Duration interval(Duration configured) {
      return ON_DEMAND;
    }

    @Override
    public TransferScope wantsTransfers() {
      return TransferScope.ALL;
    }

    @Override
    public void export(Snapshot snapshot) {}
  }
}
