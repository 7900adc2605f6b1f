package io.weir.it.live;

import static io.weir.it.live.Live.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.testing.NixlFleet;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The example itself, on which other tests rely. */
class FleetIT {
  @Test
  void restartsLoseNothingMistakesAreNamedAndNoAgentOutlivesTheFleet() throws Exception {
    try (var fleet = NixlFleet.start(Map.of(), "--prefills=1", "--decodes=1", "--rate=50")) {
      fleet.tell("burst decode-0 20", "restart prefill-0 prefill-1", "restart decode-0 decode-1");
      List<NixlFleet.Agent> agents = fleet.tell("burst decode-1 20", "drain").agents();

      assertThat(fleet.agent("decode-0").link("prefill-0").transfers()).isGreaterThanOrEqualTo(20);
      assertThat(fleet.agent("decode-1").link("prefill-1").transfers()).isGreaterThanOrEqualTo(20);
      assertThat(agents).flatMap(NixlFleet.Agent::links).allMatch(it -> it.failures().isEmpty());

      assertThat(fleet.ask("paws prefill-1")).contains("'paws' is no command");
      assertThat(fleet.ask("slow decode-1 1")).contains("no prefill is named", "prefill-1");
      assertThat(fleet.ask("late decode-1 soon")).contains("expected late DECODE SECONDS");
      assertThat(fleet.ask("rate decode-1 -1")).contains("0 or more");
      assertThat(fleet.ask("start decode decode-0")).contains("has been used");

      ProcessHandle paused = ProcessHandle.of(fleet.agent("prefill-1").pid()).orElseThrow();
      fleet.tell("pause prefill-1").child().process().destroyForcibly();
      // A zombie has no command, and not every container reaps orphans.
      eventually().until(() -> paused.info().command().isEmpty());
    }
  }

  @Test
  void endOfInputAmidTransfersUpsetsNoAgent() throws Exception {
    var variables = Map.of("PYTHONFAULTHANDLER", "1");
    try (var fleet = NixlFleet.start(variables, "--prefills=1", "--decodes=1")) {
      try (OutputStream input = fleet.child().process().getOutputStream()) {
        input.write("burst decode-0 200\n".getBytes(UTF_8));
      }

      assertThat(fleet.child().awaitExit()).as("%s", fleet.child()).isZero();
      assertThat(fleet.child().err()).doesNotContain("UCX  ERROR", "Fatal");
    }
  }
}
