package io.weir.wire.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.weir.spi.Agent;
import io.weir.spi.ListedTransfer;
import io.weir.testing.Fuzz;
import io.weir.testing.Project;
import io.weir.wire.history.Entry.Life;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The fixture is of real vLLM, whose prefill's worker was stopped and then killed. */
class HistoryTest {
  private static final Path FORMAT_1 = Project.file("wire/src/test/resources/history-1");
  private static final String WORKER = "5930c065-6453-4a01-8a1c-8829d5fab976";

  @Test
  void firstFormatStillOpens() throws IOException {
    History history = History.read(List.of(FORMAT_1), Instant.EPOCH);

    assertThat(history.notes()).isEmpty();
    assertThat(history.hosts()).containsExactly("vm");
    assertThat(history.lives())
        .map(Life::describe)
        .contains(WORKER + " (vm, pid 6154) was killed or crashed");
    assertThat(history.incidents())
        .map(it -> it.finding().kind().label() + (it.ended().isPresent() ? " ended" : " open"))
        .containsExactly("engine_errors open", "engine_errors ended", "died open");
    Incident death = history.incidents().get(2);
    assertThat(death.finding().culprit()).isEqualTo(WORKER);
    assertThat(death.began()).isBetween("2027-01-01T05:44:50Z", "2027-01-01T05:44:51Z");
    assertThat(death.sightings())
        .map(it -> it.finding().kind().label())
        .containsExactly("died", "stopped", "stuck", "cannot_connect");
    assertThat(death.transfers())
        .hasSize(2)
        .allMatch(it -> it.state() == ListedTransfer.State.FAILED)
        .anyMatch(it -> it.id().orElseThrow().startsWith("cmpl-5ed0dcc5"));
    assertThat(Incident.json(List.of(death.withoutTransferIds()))).doesNotContain("cmpl-");
    assertThat(death.snapshot().orElseThrow().agents())
        .filteredOn(Agent::isEngine)
        .map(Agent::state)
        .containsExactlyInAnyOrder(Agent.State.STOPPED, Agent.State.RUNNING);
  }

  @Test
  void newerFormatIsRefusedWithTheWayOut(@TempDir Path folder) throws IOException {
    Path log = HistoryFolder.files(FORMAT_1, HistoryFolder.LOG).get(0);
    String newer = Files.readString(log).replace("\"version\":1", "\"version\":2");
    Files.writeString(folder.resolve(log.getFileName()), newer);

    assertThatIOException()
        .isThrownBy(() -> History.read(List.of(folder), Instant.EPOCH))
        .withMessageContaining("has version 2, and this Weir reads only version 1");
  }

  @Test
  void argumentIsAFolderIfItBeginsAsAPathOrHoldsAHistory() {
    // Tests run in the module's folder.
    assertThat(
            List.of(
                "/absent",
                "./9464",
                "~/state",
                "'/quoted'",
                "src/main/",
                "src/test/resources",
                "src/test/resources/history-1/"))
        .allMatch(History::isFolder);
    assertThat(
            List.of(
                "9464",
                "node-7",
                "node-7:9464/metrics",
                "http://node-7/",
                "node-7/",
                "src",
                "",
                "a\0b"))
        .noneMatch(History::isFolder);
  }

  @Test
  void damagedLogsAreReadAsPrintableIncidents() throws IOException {
    Fuzz.briefly(HistoryFuzzer::fuzzerTestOneInput, HistoryFuzzer.samples(), 500);
  }
}
