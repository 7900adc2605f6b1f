package io.weir.core;

import static io.weir.core.Agents.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.FindingChange;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Unit;
import io.weir.testing.Logs;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The findings of a running agent, in its snapshots and in its log. */
final class AgentFindingsTest {
  private static final String ENDED = "The finding STUCK about store has ended.";

  private final AtomicLong clock = new AtomicLong(1);

  @Test
  void findingIsLoggedOnceAsItBeginsAndEndsAndNoGaugeIsCalledForIt() {
    var calls = new AtomicInteger();
    Descriptor depth = Descriptor.of(Descriptor.Kind.GAUGE, "queue_depth", Unit.NONE, "Depth.");
    try (Logs logs = Logs.capture();
        Telemetry agent = start("findings.log", "yes", "findings.stuck.after", "100ms")) {
      agent.gauge(depth, calls::incrementAndGet);
      Transfer transfer = hang(agent);
      eventually().until(() -> !logs.warnings().isEmpty());
      transfer.done();
      eventually().until(() -> logs.messages().contains(ENDED));

      assertThat(logs.warnings())
          .singleElement()
          .asString()
          .startsWith("STUCK: store leaves transfers unfinished.")
          .contains("(req-42)");
      assertThat(calls).hasValue(0);
    }
  }

  @Test
  void agentThatIsOnlyAskedForSnapshotsHasFindingsAndTakesTheSettingsReleasedName() {
    try (Logs logs = Logs.capture();
        Telemetry agent = start("log.stuck.after", "100ms", "strict", "yes")) {
      hang(agent);

      eventually().until(() -> !agent.snapshot().findings().isEmpty());

      Labels series = Labels.of(Labels.AGENT_NAME, "agent").with(Labels.CULPRIT, "store");
      assertThat(agent.snapshot().sum(Metrics.FINDING_INFO, series)).isOne();
      assertThat(logs.warnings()).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource({"trusted, true", "none, false"})
  void lastExportAndTheLogCarryWhatIsFoundAtTheClose(String ids, boolean shown) {
    var probe = new Probe().onDemand();
    try (Logs logs = Logs.capture()) {
      try (Telemetry agent = start("transfer.ids", ids)) {
        agent.addExporter("log", probe);
        hang(agent);
        clock.addAndGet(60_000_000_000L);
      }

      String message = probe.last.findings().get(0).message();
      assertThat(message.contains("req-42")).isEqualTo(shown);
      assertThat(probe.sum(Metrics.FINDING_INFO)).isOne();
      assertThat(logs.warnings()).containsExactly("STUCK: " + message);
    }
  }

  @Test
  void whatIsFoundAtTheCloseIsLoggedThoughAnExporterUsesUpTheTimeout() {
    try (Logs logs = Logs.capture()) {
      try (Telemetry agent = start("findings.log", "yes", "close.timeout", "50ms")) {
        agent.addExporter("blocked", new Probe().onDemand().blocking());
        hang(agent);
        clock.addAndGet(60_000_000_000L);
      }

      assertThat(logs.warnings()).filteredOn(it -> it.startsWith("STUCK: store")).hasSize(1);
    }
  }

  @Test
  void exporterIsToldOfEachChangeOnceAndInOrderThoughItRefusesAtFirst() {
    var pager = new Pager();
    pager.isDown = true;
    try (Telemetry agent = start("findings.stuck.after", "100ms")) {
      Registration registration = agent.addExporter("pager", pager);
      Transfer transfer = hang(agent);
      eventually().until(() -> registration.status().state() == ExporterStatus.State.FAILING);
      transfer.done();
      eventually().until(() -> agent.snapshot().findings().isEmpty());
      pager.isDown = false;

      eventually().until(() -> pager.told.size() == 2);
    }
    assertThat(pager.told).map(FindingChange::state).containsExactly("began", "ended");
    assertThat(pager.told.get(0).message()).startsWith("STUCK: store").contains("req-42");
    assertThat(pager.told.get(1).message()).isEqualTo(ENDED);
  }

  @ParameterizedTest
  @CsvSource({"trusted, true", "none, false"})
  void exporterIsToldOfWhatIsFoundAtTheCloseAndOfNoEnd(String ids, boolean shown) {
    var pager = new Pager();
    try (Telemetry agent = start("transfer.ids", ids)) {
      agent.addExporter("pager", pager);
      hang(agent);
      clock.addAndGet(60_000_000_000L);
    }
    assertThat(pager.told).map(FindingChange::state).containsExactly("began");
    assertThat(pager.told.get(0).message().contains("req-42")).isEqualTo(shown);
  }

  private static final class Pager extends Probe {
    final List<FindingChange> told = new CopyOnWriteArrayList<>();
    volatile boolean isDown;

    @Override
    public boolean wantsFindings() {
      return true;
    }

    @Override
    public void finding(FindingChange change) throws IOException {
      if (isDown) {
        throw new IOException("The pager is down.");
      }
      told.add(change);
    }
  }

  private Telemetry start(String... settings) {
    return Agents.builder(settings).clock(clock::get).start();
  }

  private Transfer hang(Telemetry agent) {
    Transfer transfer = agent.begin(agent.namedPeer("tcp", "store"), Direction.RX);
    transfer.id("req-42");
    clock.addAndGet(1_000_000_000);
    return transfer;
  }
}
