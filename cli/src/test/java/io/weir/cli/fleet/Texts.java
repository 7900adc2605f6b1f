package io.weir.cli.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.cli.scrape.Address;
import io.weir.cli.scrape.MetricsText;
import io.weir.findings.Thresholds;
import io.weir.spi.Snapshot;
import io.weir.testing.Sketch;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URL;

/** Shortcuts from an endpoint's text to what is made of it. */
public final class Texts {
  public static final long SECOND = 1_000_000_000;
  public static final String URL = "http://node-7:9090/metrics";
  public static final Thresholds THRESHOLDS = new Thresholds(10e6, 500e3);

  private Texts() {}

  public static Snapshot read(String text) throws IOException {
    return MetricsText.read(new ByteArrayInputStream(text.getBytes(UTF_8)), "node-7:9090");
  }

  public static URL url(String typed) {
    return Address.parse(typed);
  }

  public static EndpointState connecting(String url) {
    return EndpointState.connecting(url, 0);
  }

  public static EndpointState lost(EndpointState source, String why, long seconds) {
    return source.lost(why, source.nanos() + seconds * SECOND);
  }

  /** Returns an endpoint's state after these answers, a second apart. */
  public static EndpointState source(String url, String... answers) throws IOException {
    EndpointState source = connecting(url);
    for (int i = 0; i < answers.length; i++) {
      source = source.answered(read(answers[i]), i * SECOND, Watch.WINDOW);
    }
    return source;
  }

  /** Returns an endpoint's state after one second of this fleet. */
  public static EndpointState source(String url, Sketch fleet) {
    return connecting(url).answered(fleet.after(0), 0, 1).answered(fleet.after(1), SECOND, 1);
  }

  public static EndpointState source(Snapshot answer) {
    return connecting(URL).answered(answer, 0, 1);
  }

  public static String sent(String agent, long bytes) {
    return "agent_tx_bytes_total{agent_name=\"" + agent + "\"} " + bytes + "\n";
  }

  public static String peers(String agent, int first, int second) {
    String sample = "agent_peer_bytes_total{agent_name=\"" + agent + "\",peer=\"";
    return sample + "first\"} " + first + "\n" + sample + "second\"} " + second + "\n";
  }

  public static String escape(String value) {
    return value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
  }
}
