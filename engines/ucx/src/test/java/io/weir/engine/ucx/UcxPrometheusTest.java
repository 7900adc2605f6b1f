package io.weir.engine.ucx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.openucx.jucx.UcxUtils.getAddress;

import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Scrape;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.openucx.jucx.ucp.UcpRemoteKey;
import org.openucx.jucx.ucp.UcpRequest;

/**
 * Real UCX moves bytes to four other processes while a real Prometheus scrapes. Every cache entry
 * is forced to expire during every message, and one peer is killed at the end.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class UcxPrometheusTest {
  private final AtomicLong skew = new AtomicLong();
  private final Deque<AutoCloseable> resources = new ArrayDeque<>();
  private final List<Link> links = new ArrayList<>();
  private final ByteBuffer out = ByteBuffer.allocateDirect(EchoProcess.SIZE);
  private final ByteBuffer in = ByteBuffer.allocateDirect(EchoProcess.SIZE);
  private final Random random = new Random(1);
  private Telemetry telemetry;
  private PrometheusServer prometheus;
  private long messages;

  @BeforeAll
  void runTraffic(@TempDir Path folder) throws Exception {
    Node.requireUcx();
    telemetry =
        own(
            Telemetry.builder("ucx")
                .configuration(Configuration.of(Map.of()))
                .set("strict", "yes")
                .set("start.timeout", "2m")
                .set("exporter", "prometheus")
                .set("prometheus.port", "0")
                .set("prometheus.local", "yes")
                .set("peer.ttl", "1ms")
                .clock(() -> System.nanoTime() + skew.get())
                .peerResolver((backend, address) -> "pod-" + address)
                .start());
    int port = telemetry.status().exporter("prometheus").get().endpoint().get().getPort();
    prometheus = own(PrometheusServer.scraping(folder, port));
    Node tcp = own(new Node("tcp"));
    Node shm = own(new Node("shm"));
    links.add(new Link("fast", "tcp", tcp, 0));
    links.add(new Link("near", "shm", shm, 0));
    links.add(new Link("slow", "tcp", tcp, 300));
    links.add(new Link("doomed", "tcp", tcp, 0));
    for (Link link : links) {
      link.connect();
      for (int round = 0; round < (link.name.equals("slow") ? 3 : 21); round++) {
        // From one byte to 1 MiB: UCX's short, eager and rendezvous protocols.
        int size = 1 << round;
        link.echo(size);
        if (!link.name.equals("slow")) {
          link.putThenGet(size);
        }
      }
    }
    links.get(3).kill();
    prometheus.await(
        "agent_errors_total{status='remote_disconnect'} > 0 and on() sum(agent_peer_in_flight) == 0",
        values -> !values.isEmpty());
  }

  @AfterAll
  void stop() throws Exception {
    while (!resources.isEmpty()) {
      resources.pop().close();
    }
  }

  private <T extends AutoCloseable> T own(T resource) {
    resources.push(resource);
    return resource;
  }

  @Test
  void prometheusHoldsTheTestsOwnCounts() throws Exception {
    for (String direction : List.of("tx", "rx")) {
      for (Link link : links) {
        String series =
            "{backend='ucx-%s',peer='pod-%s',direction='%s'}"
                .formatted(link.transport, link.name, direction);
        prometheus.awaitValue("agent_peer_bytes_total" + series, (double) link.bytes);
        prometheus.awaitValue("agent_peer_requests_total" + series, (double) link.transfers);
      }
      prometheus.awaitValue(
          "agent_" + direction + "_bytes_total",
          links.stream().mapToDouble(l -> (double) l.bytes).sum());
      prometheus.awaitValue(
          "agent_" + direction + "_requests_num_total",
          links.stream().mapToDouble(l -> (double) l.transfers).sum());
    }
  }

  @Test
  void killedPeerShowsAsRemoteDisconnect() throws Exception {
    assertThat(
            prometheus.query("agent_errors_total{status='remote_disconnect'}").samples().values())
        .containsExactly(1.0);
    assertThat(prometheus.query("agent_peer_errors_total > 0").labelValues(Labels.PEER))
        .containsExactly("pod-doomed");
  }

  @Test
  void promqlPicksOutTheSlowPeer() throws Exception {
    Scrape slowest =
        prometheus.query(
            "topk(1, histogram_quantile(0.5, sum by (peer, le)"
                + " (agent_peer_xfer_time_micros_bucket{direction='rx'})))");

    assertThat(slowest.labelValues(Labels.PEER)).containsExactly("pod-slow");
  }

  @Test
  void expiryDuringTrafficChangedNoLabel() throws Exception {
    assertThat(telemetry.snapshot().sum(Metrics.PEER_CACHE_EXPIRIES))
        .isGreaterThanOrEqualTo(messages);
    assertThat(
            prometheus.query("last_over_time(agent_peer_bytes_total[1h])").labelValues(Labels.PEER))
        .containsExactlyInAnyOrder("pod-fast", "pod-near", "pod-slow", "pod-doomed");
    assertThat(prometheus.query("resets(agent_peer_bytes_total[1h]) > 0").samples()).isEmpty();
  }

  /** The endpoint to one process, and what the test itself counted in each direction. */
  private final class Link {
    final String name;
    final String transport;
    final Node node;
    final EchoProcess process;
    MeteredEndpoint endpoint;
    UcpRemoteKey key;
    long bytes;
    long transfers;
    boolean failed;

    Link(String name, String transport, Node node, int delayMillis) throws Exception {
      this.name = name;
      this.transport = transport;
      this.node = node;
      this.process = own(new EchoProcess(transport, node, delayMillis));
    }

    void connect() {
      endpoint =
          own(
              MeteredEndpoint.connect(
                  node.worker,
                  EchoProcess.params(transport, process.workerAddress()),
                  (ep, status, message) -> failed = true,
                  telemetry,
                  telemetry.peer("ucx-" + transport, name)));
      key = own(endpoint.unwrap().unpackRemoteKey(process.remoteKey()));
    }

    void echo(int size) throws Exception {
      byte[] sent = fill(size);
      long tag = ++messages;
      UcpRequest reply =
          endpoint.recvTaggedNonBlocking(getAddress(in), in.capacity(), tag, -1, null);
      UcpRequest request = endpoint.sendTaggedNonBlocking(getAddress(out), size, tag, null);
      skew.addAndGet(2_000_000);
      for (Link link : links) {
        telemetry.peer("ucx-" + link.transport, link.name).close();
      }
      Node.progressUntil(() -> request.isCompleted() && reply.isCompleted(), node);
      check(sent);
    }

    void putThenGet(int size) throws Exception {
      byte[] sent = fill(size);
      long remote = process.memoryAddress();
      await(endpoint.putNonBlocking(getAddress(out), size, remote, key, null));
      await(endpoint.unwrap().flushNonBlocking(null));
      await(endpoint.getNonBlocking(remote, key, getAddress(in), size, null));
      check(sent);
    }

    void kill() throws Exception {
      process.child.process().destroyForcibly().waitFor();
      Node.progressUntil(() -> failed, node);
    }

    private void await(UcpRequest request) throws Exception {
      Node.progressUntil(request::isCompleted, node);
    }

    private byte[] fill(int size) {
      byte[] content = new byte[size];
      random.nextBytes(content);
      out.put(0, content);
      return content;
    }

    private void check(byte[] sent) {
      assertThat(Arrays.mismatch(Node.bytes(in.slice(0, sent.length)), sent)).isEqualTo(-1);
      bytes += sent.length;
      transfers++;
    }
  }
}
