package io.weir.core;

import static io.weir.core.Agents.eventually;
import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.weir.core.ExporterStatus.State;
import io.weir.spi.Agent;
import io.weir.spi.Descriptor;
import io.weir.spi.ErrorStatus;
import io.weir.spi.EventCursor;
import io.weir.spi.EventType;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.SettingException;
import io.weir.spi.Snapshot;
import io.weir.testing.Logs;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExporterHostTest {
  @Test
  void healthyExporterGetsEverythingBesideOneThatThrowsAndOneThatBlocks() {
    var throwing = new Probe().throwing(new NoClassDefFoundError("com/example/Client"));
    var blocked = new Probe().blocking();
    var healthy = new Probe();
    try (Logs logs = Logs.capture();
        Telemetry telemetry = Agents.start("run.interval", "1ms")) {
      Registration failing = telemetry.addExporter("throwing", throwing);
      telemetry.addExporter("blocked", blocked);
      telemetry.addExporter("healthy", healthy);

      telemetry.transfer(TX, 5, 0, 0);

      eventually().until(() -> healthy.sum(Metrics.TX_BYTES) == 5);
      eventually().until(() -> health(telemetry, Metrics.EXPORTER_FAILURES, "throwing") > 10);
      assertThat(health(telemetry, Metrics.EXPORTER_UP, "throwing")).isZero();
      assertThat(failing.status().state()).isEqualTo(State.FAILING);
      assertThat(logs.warnings()).singleElement().asString().contains("com/example/Client", "jars");

      throwing.failure = null;
      eventually().until(() -> failing.status().state() == State.RUNNING);
      assertThat(throwing.sum(Metrics.TX_BYTES)).isEqualTo(5);
      assertThat(failing.status().lastError()).isPresent();
      blocked.release();
    }
  }

  @Test
  void blockedExporterIsShownAsStuckAndFailsAFlush() {
    var blocked = new Probe().blocking();
    try (Telemetry telemetry = Agents.start("close.timeout", "50ms")) {
      Registration registration = telemetry.addExporter("blocked", blocked);

      assertThat(telemetry.flush()).isFalse();
      eventually().until(() -> registration.status().state() == State.STUCK);
      assertThat(health(telemetry, Metrics.EXPORTER_UP, "blocked")).isZero();
      eventually().until(() -> telemetry.status().problems().toString().contains("in one call"));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void exporterThatCloseGivesUpOnIsReportedOnce(boolean whileStarting) throws Exception {
    var blocked = new Probe().onDemand().blocking();
    var thread = new CompletableFuture<Thread>();
    var provider =
        Providers.of(
            "blocked",
            context -> {
              thread.complete(Thread.currentThread());
              new CountDownLatch(whileStarting ? 1 : 0).await();
              return blocked;
            });
    try (Telemetry telemetry = Agents.start("start.timeout", "50ms", "close.timeout", "50ms")) {
      telemetry.addExporter(provider);
      try (Logs logs = Logs.capture()) {
        telemetry.close();
        thread.get().join();

        assertThat(logs.warnings()).singleElement().asString().contains("did not finish");
      }
    }
  }

  @Test
  void flushExportsAllThatCameBeforeItAndTellsOfAFailure() {
    var probe = new Probe().raw().onDemand();
    try (Telemetry telemetry = Agents.start()) {
      telemetry.addExporter("probe", probe);
      for (int i = 1; i <= 200; i++) {
        telemetry.transfer(TX, 1, 0, 0);

        assertThat(telemetry.flush()).isTrue();
        assertThat(probe.sum(Metrics.TX_BYTES)).isEqualTo(i);
        assertThat(probe.records).hasSize(i);
      }

      probe.failure = new IOException("The disk is full.");
      assertThat(telemetry.flush()).isFalse();
      telemetry.close();
      assertThat(telemetry.status().problems())
          .contains(
              "Exporter probe has not delivered all that it had at its close: The disk is full.");
    }
  }

  @Test
  void exporterAddedWhileRunningSeesAllTotalsAndLaterEventsUntilRemoved() {
    var probe = new Probe().raw().onDemand();
    try (Telemetry telemetry = Agents.start()) {
      telemetry.transfer(TX, 1, 0, 0);
      try (Registration registration = telemetry.addExporter("probe", probe)) {
        telemetry.transfer(telemetry.peer("tcp", "far:1"), RX, 20, 1_000, 2_000);
        telemetry.error(ErrorStatus.MISMATCH);
      }
      telemetry.transfer(TX, 300, 0, 0);
      telemetry.flush();

      assertThat(probe.records)
          .containsExactly(
              "XFER_POST_TIME=1 XFER_TIME=2 RX_BYTES=20 RX_REQUESTS=1 {backend=\"tcp\",peer=\"far\"}",
              "ERR_MISMATCH=1 {}");
      assertThat(probe.sum(Metrics.TX_BYTES)).isOne();
      assertThat(probe.closes).hasValue(1);
      assertThat(telemetry.status().exporters()).isEmpty();
    }
  }

  @Test
  void rawEventsArriveWithoutAFlush() {
    var probe = new Probe().raw().onDemand();
    try (Telemetry telemetry = Agents.start()) {
      telemetry.addExporter("probe", probe);

      telemetry.memoryRegistered(9);

      eventually().until(() -> probe.records.contains("MEMORY_REGISTERED=9 {}"));
    }
  }

  @Test
  void eventsLeftUnreadAreCountedAndReportedAsMissed() {
    var lazy =
        new Probe() {
          @Override
          public void events(EventCursor cursor) {
            missed.addAndGet(cursor.missed());
          }
        };
    try (Telemetry telemetry = Agents.start()) {
      telemetry.addExporter("lazy", lazy.raw());

      telemetry.transfer(TX, 1, 0, 0);

      eventually().until(() -> lazy.missed.get() == 4);
      assertThat(health(telemetry, Metrics.EXPORTER_EVENTS_SKIPPED, "lazy")).isEqualTo(4);
    }
  }

  @Test
  void exportersOfOneNameKeepDistinctHealth() {
    try (Telemetry telemetry = Agents.start()) {
      telemetry.addExporter("probe", new Probe());

      assertThat(telemetry.addExporter("probe", new Probe()).status().name()).isEqualTo("probe-2");
      assertThat(telemetry.snapshot().points(Metrics.EXPORTER_UP)).hasSize(2);
    }
  }

  @Test
  void exporterThatCannotStartIsReportedAndLeftOut() {
    try (Logs logs = Logs.capture();
        Telemetry telemetry = Agents.start("exporter", "broken,printer")) {
      assertThat(telemetry.status().exporters())
          .map(ExporterStatus::toString)
          .containsExactly(
              "broken failed (The port is taken; choose another.)",
              "printer running at printer://here:9090");
      assertThat(logs.warnings())
          .containsExactly("Exporter broken cannot start: The port is taken; choose another.");
      assertThat(telemetry.flush()).isTrue();
    }
  }

  @Test
  void exporterThatCannotStartThrowsWhenStrict() {
    assertThatThrownBy(() -> Agents.start("exporter", "buffer,broken", "strict", "yes"))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("The port is taken");
    assertThat(Thread.getAllStackTraces().keySet())
        .noneMatch(thread -> thread.getName().equals("weir-exporter-buffer"));
  }

  @Test
  void exporterThatIsSlowToStartDelaysNobodyPastTheTimeoutAndJoinsLater() {
    var ready = new CountDownLatch(1);
    var slow =
        Providers.of(
            "slow",
            context -> {
              ready.await();
              context.connected(true);
              return new Probe();
            });
    try (Telemetry telemetry = Agents.start("start.timeout", "50ms")) {
      Registration registration = telemetry.addExporter(slow);
      assertThat(registration.status().state()).isEqualTo(State.STARTING);

      ready.countDown();

      eventually().until(() -> registration.status().state() == State.RUNNING);
      assertThat(health(telemetry, Metrics.EXPORTER_CONNECTED, "slow")).isOne();
    }
  }

  @Test
  void hostRunsExportersForAnySourceButRefusesThoseThatNeedRawEvents() {
    Configuration configuration = Agents.environment().with("exporter", "printer,buffer");
    Totals totals = Totals.factory(configuration).get();
    totals.add(EventType.TX_BYTES, 5);
    totals.add(EventType.XFER_TIME, -1);
    Snapshot.Builder snapshot = Snapshot.builder();
    snapshot.add(new Agent(Labels.of(Labels.AGENT_NAME, "far"), totals.figures(0).build()));

    try (ExporterHost host = ExporterHost.start(snapshot::build, configuration)) {
      assertThat(host.snapshot().sum(Metrics.TX_BYTES)).isEqualTo(5);
      assertThat(host.snapshot().sum(Metrics.XFER_TIME)).isEqualTo(Long.MAX_VALUE);
      assertThat(host.snapshot().sum(Metrics.EXPORTER_UP)).isOne();
      assertThat(host.status().exporter("BUFFER").flatMap(ExporterStatus::lastError))
          .hasValueSatisfying(error -> assertThat(error).contains("raw events"));
    }
  }

  @Test
  void hostOfAnySourceReportsAnExporterThatBlocks() {
    var blocked = new Probe().blocking();
    Configuration configuration = Agents.environment().with("close.timeout", "50ms");
    try (ExporterHost host = ExporterHost.start(() -> Snapshot.builder().build(), configuration)) {
      host.add("blocked", context -> blocked, blocked);

      eventually().until(() -> host.status().problems().toString().contains("in one call"));
      assertThat(host.snapshot().sum(Metrics.PROBLEMS)).isPositive();
    }
  }

  @Test
  void checkStartsOnlyTheExportersThatSayThatTheyCannotRun() {
    Configuration strict = Agents.environment().with("strict", "yes");

    assertThatCode(() -> ExporterHost.check(strict.with("exporter", "broken")))
        .doesNotThrowAnyException();
    assertThatThrownBy(
            () -> ExporterHost.check(strict.with("exporter", "printer").with("printer.port", "x")))
        .isInstanceOf(SettingException.class)
        .hasMessageContaining("printer.port");
    assertThatThrownBy(() -> ExporterHost.check(strict.with("exporter", "printr")))
        .hasMessageContaining("Did you mean printer?");
  }

  private static long health(Telemetry telemetry, Descriptor metric, String exporter) {
    return Agents.sum(telemetry.snapshot(), metric, Labels.EXPORTER, exporter);
  }
}
