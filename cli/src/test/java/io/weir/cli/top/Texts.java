package io.weir.cli.top;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.cli.findings.Thresholds;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/** Shortcuts from an endpoint's text to what top makes of it. */
final class Texts {
  static final long SECOND = 1_000_000_000;
  static final String URL = "http://node-7:9090/metrics";
  static final Thresholds THRESHOLDS = new Thresholds(10e6, 500e3);

  private Texts() {}

  static Reading read(String text) throws IOException {
    return Reading.parse(new ByteArrayInputStream(text.getBytes(UTF_8)));
  }

  /** Returns the frame after these answers, a second apart. */
  static Frame frame(String... answers) throws IOException {
    return Frame.of(List.of(source(URL, answers)), THRESHOLDS);
  }

  static Source source(String url, String... answers) throws IOException {
    var history = new History();
    Source source = Source.connecting(url);
    for (int i = 0; i < answers.length; i++) {
      Reading reading = read(answers[i]);
      source = Source.answered(url, history.add(reading, i * SECOND), reading.health(), List.of());
    }
    return source;
  }

  /** Returns the frame after one more reading. */
  static Frame next(History history, Reading reading, long nanos) {
    List<Series> series = history.add(reading, nanos);
    return Frame.of(List.of(Source.answered(URL, series, reading.health(), List.of())), THRESHOLDS);
  }

  /** Returns the plain table after these answers. */
  static List<String> table(String... answers) throws IOException {
    return PlainTable.lines(frame(answers));
  }

  static List<String> cells(String line) {
    return Arrays.asList(line.strip().split(" {2,}", -1));
  }

  static String sent(String agent, long bytes) {
    return "agent_tx_bytes_total{agent_name=\"" + agent + "\"} " + bytes + "\n";
  }

  static String escape(String value) {
    return value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
  }
}
