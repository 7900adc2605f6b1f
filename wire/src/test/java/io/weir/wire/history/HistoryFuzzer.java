package io.weir.wire.history;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import io.weir.spi.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * A Jazzer target: any two logs, with a blank line between them, are read as printable incidents or
 * are refused for their version.
 */
public final class HistoryFuzzer {
  private static final List<String> NAMES =
      List.of(
          "20270101T053733Z-2ad1101a-000000000.jsonl", "20270101T053733Z-f3cedc47-000000000.jsonl");

  private HistoryFuzzer() {}

  public static List<byte[]> samples() throws IOException {
    List<String> logs = new ArrayList<>();
    for (String name : NAMES) {
      try (InputStream in = HistoryFuzzer.class.getResourceAsStream("/history-1/" + name)) {
        logs.add(new String(Objects.requireNonNull(in).readAllBytes(), UTF_8));
      }
    }
    logs.add(String.join("\n", logs));
    return logs.stream().map(log -> log.getBytes(UTF_8)).toList();
  }

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    Path folder = Files.createTempDirectory("history");
    String[] logs = new String(input, UTF_8).split("(?<=\n)\n", NAMES.size());
    try {
      for (int i = 0; i < logs.length; i++) {
        Files.writeString(folder.resolve(NAMES.get(i)), logs[i]);
      }
      check(History.read(List.of(folder), Instant.EPOCH));
    } catch (IOException e) {
      assertThat(e).hasMessageEndingWith("Use a newer Weir.");
    } finally {
      for (String name : NAMES) {
        Files.deleteIfExists(folder.resolve(name));
      }
      Files.delete(folder);
    }
  }

  private static void check(History history) throws IOException {
    List<String> texts = new ArrayList<>(history.notes());
    String json = Incident.json(history.incidents());
    texts.addAll(json.lines().toList());
    history.lives().forEach(life -> texts.add(life.describe()));
    for (Incident incident : history.incidents()) {
      assertThat(incident.lastSeen()).isAfterOrEqualTo(incident.began());
      assertThat(incident.snapshot()).isEmpty();
      assertThat(incident.withoutTransferIds().transfers()).allMatch(it -> it.id().isEmpty());
      incident.sightings().forEach(it -> texts.add(it.finding().message()));
    }

    assertThat(texts).allMatch(text -> text.equals(Text.printable(text)));
    assertThat(JsonParser.parseString(json).getAsJsonArray()).hasSameSizeAs(history.incidents());
    assertThat(history.incidents().isEmpty() && history.hosts().isEmpty())
        .as("An all-clear needs an agent")
        .isFalse();
  }
}
