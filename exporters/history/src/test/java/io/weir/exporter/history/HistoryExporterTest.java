package io.weir.exporter.history;

import static io.weir.exporter.history.SimulatedHost.START;
import static io.weir.exporter.history.SimulatedHost.nanos;
import static io.weir.spi.Finding.Kind.BLIND;
import static io.weir.spi.Finding.Kind.FAILING;
import static io.weir.spi.Finding.Kind.STUCK;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.tuple;

import io.weir.spi.Cause;
import io.weir.spi.Exporter;
import io.weir.spi.ListedTransfer;
import io.weir.testing.PrivateMount;
import io.weir.testkit.FakeAgent;
import io.weir.testkit.FakeContext;
import io.weir.wire.history.Entry.Life;
import io.weir.wire.history.Entry.Pulse;
import io.weir.wire.history.History;
import io.weir.wire.history.HistoryFolder;
import io.weir.wire.history.Incident;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@SuppressWarnings("try") // A folder is only blocked and freed.
class HistoryExporterTest {
  private Path folder;
  private SimulatedHost host;

  @BeforeEach
  void start(@TempDir Path root) throws IOException {
    folder = root.resolve("state/weir");
    host = new SimulatedHost(folder, "gpu-1", "decode", "prefill", "spare");
  }

  @Test
  void incidentHasItsTimesItsTransfersAndTheSnapshotOfItsBeginning() throws IOException {
    host.pass(100).waitOn("prefill", "first").begin(STUCK, "prefill");
    host.waitOn("prefill", "second").pass(50).end().pass(10).exit("exited");

    Incident incident = only();
    assertThat(incident.finding().message())
        .isEqualTo("It is in trouble (cmpl-secret). Restart it.");
    assertThat(incident.began()).isEqualTo(START.plusSeconds(100));
    assertThat(incident.ended()).contains(START.plusSeconds(150));
    assertThat(incident.hosts()).containsExactly("gpu-1");
    assertThat(ids(incident.transfers())).containsExactly("first", "second");
    assertThat(ids(incident.snapshot().orElseThrow().transfers())).containsExactly("first");
  }

  @Test
  void transfersThatItDidNotHurtAreLeftOut() throws IOException {
    host.failWith("prefill", "long before").pass(120).waitOn("spare", "another peer's");
    host.transfers.add(host.transfer("prefill", "just posted").open(900, 900).build());
    host.transfers.add(host.transfer("prefill", "quick").done(900, nanos(host.now)).build());
    host.failWith("prefill", "hurt").begin(FAILING, "prefill").pass(10).exit("exited");

    assertThat(ids(only().transfers())).containsExactly("hurt");
  }

  @Test
  void transferThatWaitedAndThenFailedIsKeptOnceAsItEnded() throws IOException {
    ListedTransfer.Builder transfer = host.transfer("prefill", "hurt");
    host.transfers.add(transfer.open(15_000_000, 15_000_000).build());
    host.begin(STUCK, "prefill").pass(10);
    host.transfers.set(0, transfer.failed(25_000_000, nanos(host.now), Cause.TIMEOUT).build());
    host.pass(120).exit("exited");

    assertThat(only().transfers()).isEqualTo(host.transfers);
  }

  @Test
  void incidentCanBeToldWithoutIds() throws IOException {
    host.waitOn("prefill", "cmpl-secret").begin(STUCK, "prefill").exit("exited");

    assertThat(Incident.json(List.of(only()))).contains("(cmpl-secret)", "\"id\":\"cmpl-secret\"");
    assertThat(Incident.json(List.of(only().withoutTransferIds())))
        .contains("It is in trouble.", "\"peer\":\"prefill\"")
        .doesNotContain("cmpl-secret");
  }

  @Test
  void healthyRunLeavesItsAgentsAndItsCountOfTransfers() throws IOException {
    host.failWith("prefill", "stray").pass(3600).exit("killed");

    assertThat(read().incidents()).isEmpty();
    assertThat(read().lives())
        .map(Life::time, Life::describe)
        .containsExactly(
            tuple(START, "decode (gpu-1) started"),
            tuple(START.plusSeconds(3600), "decode (gpu-1) was killed or crashed"));
    assertThat(read().pulses().stream().mapToLong(Pulse::transfers).sum()).isOne();
  }

  @Test
  void pulsesSpanAllTheTimeThatWasWatched() throws IOException {
    host.pass(8).exit("exited");

    assertThat(read().pulses()).map(Pulse::time).startsWith(START).endsWith(START.plusSeconds(8));
  }

  @Test
  void findingThatStoodAtTheCloseHasNoEnd() throws IOException {
    host.begin(STUCK, "prefill").pass(30).exit("exited");

    assertThat(only().ended()).isEmpty();
    assertThat(only().lastSeen()).isEqualTo(START.plusSeconds(30));
  }

  @Test
  void writerThatWasKilledLeavesItsIncidentOpenAndItsHistoryBrokenOff() throws IOException {
    host.begin(STUCK, "prefill").pass(120);

    assertThat(read().incidents())
        .map(it -> it.finding().kind(), Incident::lastSeen, Incident::ended)
        .containsExactly(
            tuple(STUCK, START.plusSeconds(120), Optional.empty()),
            tuple(BLIND, START.plusSeconds(120), Optional.empty()));
  }

  @Test
  void successorContinuesAnIncidentToItsEnd() throws IOException {
    host.begin(STUCK, "prefill").pass(60).restartAfter(2).pass(10).pass(50).end().exit("exited");

    assertThat(only().began()).isEqualTo(START);
    assertThat(only().ended()).contains(START.plusSeconds(122));
  }

  @Test
  void longTimeWithNoWriterIsAGap() throws IOException {
    host.pass(60).restartAfter(600).pass(60).exit("exited");

    assertThat(only().finding().evidence()).startsWith("The history of gpu-1 has a gap.");
    assertThat(only().began()).isEqualTo(START.plusSeconds(60));
    assertThat(only().ended()).contains(START.plusSeconds(660));
  }

  @Test
  void writerThatWasHeldUpLeavesAGap() throws IOException {
    host.pass(60).now = START.plusSeconds(1000);
    host.exit("exited");

    assertThat(only().finding().evidence()).contains("has a gap", "held up");
  }

  @Test
  void writerThatClosesBeforeItsAgentsIsNoAllClear() throws IOException {
    host.pass(60).exporter.close();

    assertThat(only().finding().evidence()).contains("breaks off", "agents ran on");
  }

  @Test
  void historyWithNoAgentIsNoAllClear() throws IOException {
    host.hasAgent = false;
    host.pass(600).exporter.close();

    assertThat(only().finding().evidence()).endsWith("has seen no agent.");
  }

  @Test
  void sinceLeavesOutWhatWasOverAndIsNoAllClearAfterTheLastAgent() throws IOException {
    host.begin(STUCK, "prefill").pass(60).end().pass(600).exit("exited");

    assertThat(since(59)).map(it -> it.finding().kind()).containsExactly(STUCK);
    assertThat(since(61)).isEmpty();
    assertThat(since(661)).map(it -> it.finding().kind()).containsExactly(BLIND);
  }

  @Test
  void logThatIsCutAtAnyByteKeepsItsWholeRecordsAndSaysSoOnce() throws IOException {
    host.waitOn("prefill", "hurt").begin(STUCK, "prefill").pass(10).end().exit("exited");
    String whole = Files.readString(log());
    int began = whole.indexOf('\n', whole.indexOf("{\"began\""));
    int ended = whole.indexOf('\n', whole.indexOf("{\"ended\""));

    for (int length = 0; length < whole.length(); length++) {
      Files.writeString(log(), whole.substring(0, length));
      History history = read();

      assertThat(history.incidents()).isNotEmpty();
      assertThat(history.incidents())
          .filteredOn(it -> it.finding().kind() == STUCK)
          .map(it -> it.ended().isPresent())
          .isEqualTo(length <= began ? List.of() : List.of(length > ended));
      assertThat(history.notes())
          .filteredOn(note -> note.contains("is cut short"))
          .hasSize(length == 0 || whole.charAt(length - 1) == '\n' ? 0 : 1);
    }
  }

  @Test
  void damagedRecordIsNoAllClear() throws IOException {
    host.pass(60).exit("exited");
    Files.writeString(log(), "{\"began\":{\"time\":7}}\n\0\0\0\n", APPEND);

    assertThat(only().finding().evidence()).endsWith(", 2 cannot be read.");
  }

  @Test
  void linkToAFolderThatIsGoneIsToldInWords(@TempDir Path root) throws IOException {
    Path link = Files.createSymbolicLink(root.resolve("link"), root.resolve("unmounted"));

    assertThatIOException()
        .isThrownBy(() -> new HistoryFiles(link, START, 1).append(() -> "\n", "", false))
        .withMessageContaining(": another file has that name. ");
  }

  @Test
  void whatTheDiskRefusedIsWrittenLaterAndItsFailureHasOneText() throws IOException {
    host.pass(60);
    try (Closeable blocked = SimulatedHost.block(folder)) {
      host.waitOn("prefill", "hurt").begin(STUCK, "prefill");
      for (int minute = 0; minute < 30; minute++) {
        assertThatIOException()
            .isThrownBy(() -> host.pass(60))
            .withMessage(
                "Cannot write the history in \"%s\": it is not a folder. Make room there, or set history.dir to another folder.",
                folder);
      }
      host.end();
    }
    host.exit("exited");

    assertThat(only().ended()).contains(START.plusSeconds(31 * 60));
    assertThat(ids(only().transfers())).containsExactly("hurt");
    assertThat(only().snapshot()).isEmpty();
  }

  @Test
  void diskThatFillsInTheMiddleOfARecordLeavesNoPartOfIt(@TempDir Path point) throws IOException {
    try (var disk = PrivateMount.at(point, "size=64k")) {
      folder = disk.path().resolve("weir");
      host = new SimulatedHost(folder, "gpu-1", "decode").pass(60);
      Path filler = Files.write(disk.path().resolve("filler"), new byte[60 << 10]);
      String whole = Files.readString(log());

      host.begin(STUCK, "x".repeat(5000));
      assertThatIOException()
          .isThrownBy(() -> host.pass(60))
          .withMessageContaining("No space left");
      assertThat(log()).hasContent(whole);

      Files.delete(filler);
      host.end().exit("exited");
      assertThat(only().ended()).contains(START.plusSeconds(120));
    }
  }

  @Test
  void whatWaitsForTheDiskIsBoundedAndItsLossIsCountedAndIsAGap() throws IOException {
    host.pass(60);
    try (Closeable blocked = SimulatedHost.block(folder)) {
      for (int i = 0; i < 200; i++) {
        host.now = host.now.plusSeconds(10);
        host.begin(STUCK, "x".repeat(5000)).end();
      }
    }
    host.exit("exited");

    assertThat(host.context.skippedEvents()).isPositive();
    assertThat(read().incidents().get(0).finding().evidence()).contains("has a gap");
  }

  @Test
  void folderThatIsRemovedIsMadeAgainWithWhatStands() throws IOException {
    host.begin(STUCK, "prefill").pass(60);
    Files.move(folder, folder.resolveSibling("old"));
    host.pass(60).end().exit("exited");

    assertThat(only().began()).isEqualTo(START);
    assertThat(only().ended()).contains(START.plusSeconds(120));
  }

  @Test
  void findingsThatBeginTogetherShareASnapshot() throws IOException {
    host.begin(STUCK, "prefill").begin(STUCK, "spare").exit("exited");

    assertThat(HistoryFolder.files(folder, HistoryFolder.SNAPSHOT)).hasSize(1);
    assertThat(read().incidents())
        .hasSize(2)
        .allSatisfy(it -> assertThat(it.snapshot()).isPresent());
  }

  @Test
  void onlyItsUserMayReadIt() throws IOException {
    host.begin(STUCK, "prefill");

    assertThat(permissions(folder)).isEqualTo("rwx------");
    assertThat(HistoryFolder.files(folder, Pattern.compile(".*")))
        .hasSize(2)
        .allSatisfy(file -> assertThat(permissions(file)).isEqualTo("rw-------"));
  }

  @Test
  void defaultFolderIsTheUsersStateAndNeverARelativeOne(@TempDir Path home) throws IOException {
    var context = new FakeContext(new FakeAgent("a")).variable("HOME", home.toString());

    assertThat(folderOf(context)).isEqualTo(home.resolve(".local/state/weir"));
    assertThat(folderOf(context.variable("XDG_STATE_HOME", "state")))
        .isEqualTo(home.resolve(".local/state/weir"));
    assertThat(folderOf(context.variable("XDG_STATE_HOME", home + "/state")))
        .isEqualTo(home.resolve("state/weir"));
    assertThatIOException()
        .isThrownBy(() -> folderOf(context.variable("XDG_STATE_HOME", "").variable("HOME", "")))
        .withMessageContaining("Set history.dir");
  }

  @Test
  void javaAgentEndsWithItsExporter(@TempDir Path own) throws Exception {
    var agent = new FakeAgent("mover");
    try (Exporter exporter =
        new HistoryProvider().create(new FakeContext(agent).set("history.dir", "" + own))) {
      exporter.export(agent.snapshot());
    }

    History history = History.read(List.of(own), Instant.EPOCH);
    assertThat(history.lives()).map(Life::event).containsExactly("started", "closed");
    assertThat(history.pulses()).last().returns(0, Pulse::agents);
  }

  private static Path folderOf(FakeContext context) throws IOException {
    try (Exporter exporter = new HistoryProvider().create(context)) {
      return Path.of(exporter.endpoint().orElseThrow());
    }
  }

  private static String permissions(Path file) throws IOException {
    return PosixFilePermissions.toString(Files.getPosixFilePermissions(file));
  }

  private static List<String> ids(List<ListedTransfer> transfers) {
    return transfers.stream().map(it -> it.id().orElseThrow()).toList();
  }

  private Path log() throws IOException {
    return HistoryFolder.files(folder, HistoryFolder.LOG).get(0);
  }

  private History read() throws IOException {
    return History.read(List.of(folder), Instant.EPOCH);
  }

  private List<Incident> since(int seconds) throws IOException {
    return History.read(List.of(folder), START.plusSeconds(seconds)).incidents();
  }

  private Incident only() throws IOException {
    List<Incident> incidents = read().incidents();
    assertThat(incidents).hasSize(1);
    return incidents.get(0);
  }
}
