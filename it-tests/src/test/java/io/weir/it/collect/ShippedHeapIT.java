package io.weir.it.collect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.jna.Flock;
import io.weir.spi.Direction;
import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.NixlAgent;
import io.weir.testing.Project;
import io.weir.testing.Scrape;
import io.weir.testing.TapWriter;
import io.weir.testing.otlp.OtlpReceiver;
import io.weir.testing.otlp.OtlpReceiver.Protocol;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The heap that {@code deploy/} ships, against the default limits on agents and peers. */
final class ShippedHeapIT {
  private static final int AGENTS = 2048;
  private static final int PEERS = 2048;
  private static final Pattern HEAP = Pattern.compile("-Xmx\\w+");
  private static final int FAILED_EXPORTS = 4;
  private static final int BYTES = 4099;

  @Test
  void holdsTheDeltasOfEveryRingThroughAnOutage(@TempDir Path folder) throws Exception {
    List<NixlAgent> agents = new ArrayList<>();
    for (int i = 0; i < AGENTS; i++) {
      agents.add(NixlAgent.start(folder.resolve("rank-" + i), 64));
    }
    try (var receiver = OtlpReceiver.start(Protocol.HTTP)) {
      // This leaves a batch in doubt, which is kept beside the sum of all later deltas.
      receiver.fail(504, "");
      ProcessBuilder command =
          CollectIT.collect("--exporter", "prometheus,otlp", folder.toString());
      command.environment().putAll(receiver.environment());
      command.environment().put("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta");
      command.environment().put("OTEL_EXPORTER_OTLP_TIMEOUT", "2m");
      command.environment().put("OTEL_METRIC_EXPORT_INTERVAL", "500");
      command.environment().put("WEIR_JAVA_OPTS", shippedHeap());

      try (Child collector = Child.start(command)) {
        int port = Integer.parseInt(collector.awaitOutput(":(\\d+)/metrics").group(1));
        for (int round = 0; round < FAILED_EXPORTS; round++) {
          agents.forEach(agent -> agent.send(BYTES));
          until(collector, () -> agents.stream().allMatch(agent -> agent.unread() == 0));
          double before = failures(port);
          until(collector, () -> failures(port) > before);
        }
        receiver.accept();

        double sent = (double) AGENTS * FAILED_EXPORTS * BYTES;
        until(collector, () -> receiver.scrape().sum(Metrics.TX_BYTES.name()) >= sent);
        assertThat(receiver.scrape().sum(Metrics.TX_BYTES.name())).isEqualTo(sent);
      }
    }
  }

  @Test
  void servesAsManyBusyPeersAsItNames(@TempDir Path folder) throws Exception {
    var lives = new ArrayList<Flock>();
    for (int agent = 0; agent < PEERS / 128; agent++) {
      var tap = TapWriter.start(folder, UUID.randomUUID().toString(), agent);
      lives.add(Flock.tryLock(tap.path()).orElseThrow());
      for (int peer = 1; peer <= 128; peer++) {
        long key = tap.link(peer, "UCX", UUID.randomUUID().toString());
        for (long micros = 100; micros < 100_000; micros += micros / 2) {
          tap.done(key, Direction.RX, BYTES, micros / 4, micros);
        }
      }
    }
    ProcessBuilder command = CollectIT.collect(folder.toString());
    command.environment().put("WEIR_JAVA_OPTS", shippedHeap());

    try (Child collector = Child.start(command)) {
      int port = Integer.parseInt(collector.awaitOutput(":(\\d+)/metrics").group(1));
      until(collector, () -> Scrape.fetch(port).sum(Metrics.PEERS.name()) == PEERS);
    } finally {
      lives.forEach(Flock::close);
    }
  }

  /** Returns the one -Xmx that the files agree on, and makes a full heap end the process. */
  private static String shippedHeap() throws IOException {
    var flags = new HashSet<String>();
    for (String file :
        List.of("Containerfile", "systemd/weir.service", "kubernetes/eight-ranks.yaml")) {
      Matcher flag = HEAP.matcher(Files.readString(Project.file("deploy/" + file)));
      assertThat(flag.find()).as(file).isTrue();
      flags.add(flag.group());
    }
    assertThat(flags).hasSize(1);
    return flags.iterator().next() + " -XX:+ExitOnOutOfMemoryError";
  }

  private static double failures(int port) throws IOException {
    return Scrape.fetch(port).sum(Metrics.EXPORTER_FAILURES.name());
  }

  private static void until(Child collector, Callable<Boolean> condition) {
    await()
        .atMost(Duration.ofMinutes(2))
        .pollInterval(Duration.ofMillis(500))
        .ignoreExceptionsInstanceOf(IOException.class)
        .until(() -> !collector.process().isAlive() || condition.call());
    assertThat(collector.process().isAlive()).as("%s", collector).isTrue();
  }
}
