package io.weir.core;

import static io.weir.spi.Direction.TX;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.ErrorStatus;
import io.weir.spi.Family;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testing.Logs;
import io.weir.testing.Model;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class LifeCycleTest {
  /** Calls everything that a host might. */
  static void useEverything(Telemetry telemetry) {
    try (Recorder recorder = telemetry.recorder();
        Peer peer = telemetry.peer("tcp", "host:1");
        Peer second = peer.retain()) {
      for (EventSink sink : List.of(telemetry, recorder)) {
        peer.begin();
        sink.transfer(TX, 1, 2, 3);
        sink.transfer(second, TX, 1, 2, 3);
        sink.memoryRegistered(1);
        sink.memoryDeregistered(1);
        sink.error(ErrorStatus.BACKEND);
        sink.error(peer, ErrorStatus.BACKEND);
        peer.end();
      }
    }
    telemetry.addExporter("late", new Probe()).close();
    telemetry.flush();
    telemetry.close();
    telemetry.close();
  }

  @Test
  void allSeriesExistFromTheStartAtZero() {
    try (Telemetry telemetry = Agents.start("hostname", "node", "labels", "zone=a")) {
      Snapshot snapshot = telemetry.snapshot();

      assertThat(snapshot.families().stream().map(Family::descriptor)).containsAll(Metrics.nixl());
      assertThat(snapshot.points(Metrics.ERRORS)).hasSize(12);
      assertThat(Model.read(snapshot, false)).isEmpty();
      Labels agent = Labels.of("agent_name", "agent").with("hostname", "node").with("zone", "a");
      assertThat(snapshot.families().stream().flatMap(family -> family.points().stream()))
          .allMatch(point -> point.labels().containsAll(agent));
    }
  }

  @Test
  void agentThatIsOffTakesEveryCallAndStartsNothing() {
    Set<Thread> before = weirThreads();
    Telemetry telemetry = Agents.start("enable", "no", "exporter", "printer");
    assertThat(before).containsAll(weirThreads());

    useEverything(telemetry);

    assertThat(telemetry.status().state()).isEqualTo(Status.State.OFF);
    assertThat(telemetry.status().exporters()).isEmpty();
    assertThat(telemetry.snapshot().points(Metrics.TX_BYTES)).isEmpty();
  }

  @Test
  void closedAgentTakesEveryCallAndKeepsItsFinalValues() {
    Telemetry telemetry = Agents.start();
    Recorder recorder = telemetry.recorder();
    recorder.transfer(TX, 5, 0, 0);
    assertThat(telemetry.status().state()).isEqualTo(Status.State.RUNNING);
    telemetry.close();

    useEverything(telemetry);
    recorder.transfer(TX, 5, 0, 0);

    assertThat(telemetry.status().state()).isEqualTo(Status.State.CLOSED);
    assertThat(telemetry.snapshot().sum(Metrics.TX_BYTES)).isEqualTo(5);
  }

  @Test
  void closedRecorderStillCounts() {
    try (Telemetry telemetry = Agents.start()) {
      Recorder recorder = telemetry.recorder();
      recorder.close();
      recorder.close();
      recorder.transfer(TX, 5, 0, 0);

      assertThat(telemetry.snapshot().sum(Metrics.TX_BYTES)).isEqualTo(5);
      assertThat(telemetry.snapshot().sum(Metrics.RECORDERS)).isZero();
    }
  }

  @Test
  void interruptedThreadStillDeliversEverythingOnCloseAndStaysInterrupted() {
    var probe = new Probe().onDemand();
    Telemetry telemetry = Agents.start();
    telemetry.addExporter("probe", probe);
    telemetry.transfer(TX, 5, 0, 0);

    Thread.currentThread().interrupt();
    telemetry.close();

    assertThat(Thread.interrupted()).isTrue();
    assertThat(probe.sum(Metrics.TX_BYTES)).isEqualTo(5);
    assertThat(probe.closes).hasValue(1);
  }

  @Test
  void closeKeepsItsDeadlineAndNamesTheExporterThatMissedIt() {
    var blocked = new Probe().blocking();
    Telemetry telemetry = Agents.start("close.timeout", "100ms");
    telemetry.addExporter("blocked", blocked);

    try (Logs logs = Logs.capture()) {
      telemetry.close();

      assertThat(logs.warnings()).anyMatch(line -> line.contains("blocked did not finish"));
    }
    Agents.eventually().until(() -> blocked.closes.get() == 1);
  }

  @Test
  void secondCloseWaitsWithTheFirst() throws InterruptedException {
    var slow = new Probe().onDemand().blocking();
    Telemetry telemetry = Agents.start();
    telemetry.addExporter("slow", slow);
    var first = CompletableFuture.runAsync(telemetry::close, task -> new Thread(task).start());
    slow.blocked.await();

    var second = new Thread(telemetry::close);
    second.start();
    Agents.eventually().until(() -> second.getState() == Thread.State.TIMED_WAITING);
    slow.release();
    second.join();

    assertThat(slow.closes).hasValue(1);
    first.join();
  }

  @Test
  void exporterMayCloseItsOwnAgent() {
    Telemetry telemetry = Agents.start("run.interval", "1ms");
    Registration registration = telemetry.addExporter("closer", snapshot -> telemetry.close());

    Agents.eventually().until(() -> registration.status().state() == ExporterStatus.State.CLOSED);
    assertThat(telemetry.status().problems()).isEmpty();
  }

  @Test
  void hundredAgentsLeaveNoThreadOrHookBehind() {
    Set<Thread> before = weirThreads();
    WeakReference<Probe> reachable = null;
    for (int i = 0; i < 100; i++) {
      try (Telemetry telemetry = Agents.start("exporter", "buffer", "lane.capacity", "64")) {
        var probe = new Probe();
        reachable = new WeakReference<>(probe);
        telemetry.addExporter("probe", probe);
      }
    }

    assertThat(before).containsAll(weirThreads());
    WeakReference<Probe> last = reachable;
    Agents.eventually()
        .until(
            () -> {
              System.gc();
              return last.get() == null;
            });
  }

  @Test
  void liveNamesakesHaveDistinctSeries() {
    Labels first;
    try (Telemetry one = Agents.start();
        Telemetry two = Agents.start()) {
      first = labelsOf(one);

      assertThat(first.get(Labels.AGENT_INSTANCE)).isEmpty();
      assertThat(labelsOf(two)).isEqualTo(first.with(Labels.AGENT_INSTANCE, "1"));
    }
    try (Telemetry successor = Agents.start()) {
      assertThat(labelsOf(successor)).isEqualTo(first);
    }
  }

  private static Labels labelsOf(Telemetry telemetry) {
    return telemetry.snapshot().points(Metrics.TX_BYTES).get(0).labels();
  }

  private static Set<Thread> weirThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().startsWith("weir-"))
        .collect(Collectors.toSet());
  }
}
