package io.weir.cli.fleet;

import io.weir.cli.scrape.MetricsText;
import java.io.ByteArrayInputStream;
import java.io.IOException;

/** An endpoint whose answers a test gives one by one. */
public final class FakeEndpoint {
  private EndpointState state = Texts.connecting(Texts.URL);

  /** Returns its state after one more answer, which came at this time. */
  public EndpointState answer(byte[] text, long nanos) throws IOException {
    state =
        state.answered(
            MetricsText.read(new ByteArrayInputStream(text), "node-7:9090"), nanos, Watch.WINDOW);
    return state;
  }
}
