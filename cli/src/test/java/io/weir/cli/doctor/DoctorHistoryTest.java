package io.weir.cli.doctor;

import static io.weir.cli.Run.weir;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.weir.cli.Run;
import io.weir.spi.Direction;
import io.weir.spi.Finding.Kind;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.wire.history.Entry;
import io.weir.wire.history.Entry.Began;
import io.weir.wire.history.Entry.Ended;
import io.weir.wire.history.Entry.Hurt;
import io.weir.wire.history.Entry.Life;
import io.weir.wire.history.Entry.Opened;
import io.weir.wire.history.Entry.Pulse;
import io.weir.wire.history.EntryJson;
import io.weir.wire.history.History;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DoctorHistoryTest {
  @TempDir Path folder;

  @Test
  void incidentIsToldWithItsTimesItsStepsAndItsRequests() throws IOException {
    ListedTransfer waiting =
        ListedTransfer.builder(Labels.EMPTY, "ucx", "prefill", Direction.RX)
            .id("cmpl-7-0123abcd:1")
            .build();
    write(
        "gpu-1",
        began(10, Kind.STOPPED, "prefill is stopped.", /* local= */ true),
        new Life(at(40), "prefill", "gpu-1", "4711", "killed"),
        began(42, Kind.DIED, "prefill has died.", /* local= */ true));
    for (String host : List.of("gpu-2", "gpu-3")) {
      write(
          host,
          began(20, Kind.STUCK, "Transfers wait on prefill.", /* local= */ false),
          new Hurt(at(20), Kind.STUCK, "prefill", List.of(waiting)),
          new Ended(at(50), Kind.STUCK, "prefill"));
    }

    assertThat(lines())
        .containsExactly(
            "DIED           prefill has died.",
            "               It began at 2026-03-01 05:00:10+02:00, and was still open 1.50 min later, at 2026-03-01 05:01:40+02:00, with no end on record. Seen by gpu-1, gpu-2, gpu-3.",
            "               05:00:10 STOPPED: prefill is stopped.",
            "               05:00:20 STUCK: Transfers wait on prefill.",
            "               05:00:40 prefill (gpu-1, pid 4711) was killed or crashed.",
            "               05:00:42 DIED, as above.",
            "               It hurt at least 1 transfer (cmpl-7).",
            "               Look.",
            "1 incident in the history of gpu-1, gpu-2, gpu-3, from 2026-03-01 05:00:05+02:00 to 2026-03-01 05:01:40+02:00.");
  }

  @Test
  void jsonGainsBeganAndEnded() throws IOException {
    write(
        "gpu-1",
        began(10, Kind.STUCK, "It waits.", /* local= */ false),
        new Ended(at(50), Kind.STUCK, "prefill"));

    Run run = weir("doctor", folder.toString(), "--format=json");

    assertThat(run.code()).isEqualTo(3);
    JsonObject incident =
        JsonParser.parseString(run.out()).getAsJsonArray().get(0).getAsJsonObject();
    assertThat(Stream.of("finding", "culprit", "message", "began", "ended"))
        .map(field -> incident.get(field).getAsString())
        .containsExactly(
            "stuck", "prefill", "It waits. Look.", "2026-03-01T03:00:10Z", "2026-03-01T03:00:50Z");
    assertThat(
            weir("doctor", "" + folder, "--since", "2026-03-01T03:00:51Z", "--format=json").out())
        .isEqualToIgnoringNewLines("[]");
  }

  @Test
  void allClearSaysWhatItRestsOnAndNotesAnAbruptEnd() throws IOException {
    write("gpu-1", new Life(at(99), "prefill", "gpu-1", "", "failed"));

    assertThat(weir("doctor", "'" + folder + "'").code()).isZero();
    assertThat(lines())
        .containsExactly(
            "NOTE           At 2026-03-01 05:01:39+02:00, prefill (gpu-1) exited with an error. Its engine may have been told to stop.",
            "No incident in the history of gpu-1, from 2026-03-01 05:00:05+02:00 to 2026-03-01 05:01:40+02:00. It saw 14 transfers.");
  }

  @Test
  void emptyFolderIsNoAllClear() {
    Run run = weir("doctor", folder.toString());

    assertThat(run.code()).isEqualTo(3);
    assertThat(run.out()).startsWith("BLIND").contains(folder + " has seen no agent.");
  }

  @Test
  void historyThatWasCopiedWithItsPathIsNotPassedOver() throws IOException {
    write("gpu-1");
    Path deep = Files.createDirectories(folder.resolve("gpu-2/.local/state/weir"));
    Path log = write("gpu-2", began(10, Kind.STUCK, "It waits.", /* local= */ false));
    Files.move(log, deep.resolve(log.getFileName()));
    Files.createSymbolicLink(deep.resolve("loop"), folder);

    assertThat(lines()).first().isEqualTo("STUCK          It waits.");
    assertThat(lines()).last().asString().startsWith("1 incident in the history of gpu-");
  }

  @Test
  void copyThatFailedAmongOthersIsNoAllClear() throws IOException {
    Path log = write("gpu-1");
    Files.move(log, Files.createDirectory(folder.resolve("gpu-1")).resolve(log.getFileName()));
    Files.createDirectory(folder.resolve("lost+found"));
    assertThat(weir("doctor", folder.toString()).code()).isZero();

    Path empty = Files.createDirectory(folder.resolve("gpu-2"));

    assertThat(lines()).first().asString().endsWith(empty + " has seen no agent.");
  }

  @Test
  void namesStayText() throws IOException {
    write("gpu\033[2J", began(10, Kind.STUCK, "a\nb\033[2J", /* local= */ true));

    assertThat(weir("doctor", folder.toString()).out())
        .contains("a\\nb", "gpu\\u001b")
        .doesNotContain("\033");
  }

  @ParameterizedTest
  @CsvSource({
    "DIR 9464, 2, \"9464\" is not a history's folder",
    "9464 --since=1h, 2, \"9464\" is not a history's folder",
    "DIR --for=2s, 2, --for does not apply to a history",
    "DIR --since=soon, 2, \"soon\" is not a time",
    "DIR/absent, 1, absent\" is not a folder"
  })
  void mistakeIsRefusedWithTheWayOut(String arguments, int code, String words) {
    Run run = weir(("doctor " + arguments).replace("DIR", folder.toString()).split(" "));

    assertThat(run.code()).isEqualTo(code);
    assertThat(run.err()).contains(words);
  }

  private List<String> lines() throws IOException {
    return new HistoryReport(History.read(List.of(folder), Instant.EPOCH), ZoneOffset.ofHours(2))
        .lines();
  }

  /** Writes the log of a host that ran for 100 s. */
  private Path write(String host, Entry... entries) throws IOException {
    String log =
        Stream.of(
                List.of(new Opened(at(0), 1, host), new Pulse(at(5), 1, 7, false)),
                List.of(entries),
                List.of(new Pulse(at(60), 1, 7, false), new Pulse(at(100), 0, 0, true)))
            .flatMap(List::stream)
            .map(EntryJson::line)
            .collect(joining());
    return Files.writeString(
        folder.resolve("20260301T030000Z-%08x-000000000.jsonl".formatted(host.hashCode())), log);
  }

  private static Began began(int second, Kind kind, String evidence, boolean local) {
    return new Began(at(second), kind, "prefill", evidence, evidence, "Look.", local, "");
  }

  private static Instant at(int second) {
    return Instant.parse("2026-03-01T03:00:00Z").plusSeconds(second);
  }
}
