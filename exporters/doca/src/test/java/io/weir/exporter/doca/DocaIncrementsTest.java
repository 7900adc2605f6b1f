package io.weir.exporter.doca;

import static io.weir.exporter.doca.Rig.assertServes;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.weir.spi.Direction;
import io.weir.spi.Exporter;
import io.weir.testing.DocaDouble;
import io.weir.testing.NixlWheel;
import io.weir.testkit.FakeAgent;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A DOCA that has only the functions that NIXL calls, and so takes counters as increments. */
class DocaIncrementsTest {
  @RegisterExtension final Rig rig = new Rig();

  private final FakeAgent agent = new FakeAgent("agent").work(new Random(1), 100);
  private Controls doca;

  @BeforeEach
  void useDouble() {
    doca = rig.use(DocaDouble.nixlCallsOnly());
  }

  @Test
  void doubleHasNothingThatNixlsShippedPluginDoesNotImport() throws IOException {
    Path plugin = NixlWheel.NEWEST.libraries().resolve("plugins/libtelemetry_exporter_doca.so");

    assertThat(functions(DocaDouble.nixlCallsOnly())).isNotEmpty().isSubsetOf(functions(plugin));
  }

  @Test
  void incrementsAddUpToTheTotals() throws Exception {
    Exporter exporter = rig.start(agent);
    for (int cycle = 0; cycle < 3; cycle++) {
      exporter.export(agent.work(new Random(cycle), 10).snapshot());
      exporter.export(agent.snapshot());
      assertServes(exporter, agent);
    }
    assertThat(doca.calls("schema_init")).isOne();
  }

  @ParameterizedTest
  @ValueSource(strings = {"metrics_add_counter_increment", "metrics_add_gauge", "metrics_flush"})
  void failedCallNeitherLosesNorRepeatsAnIncrement(String call) throws Exception {
    Exporter exporter = rig.start(agent);
    doca.fail(call, 1);
    assertThatIOException().isThrownBy(() -> exporter.export(agent.snapshot()));
    exporter.export(agent.transfer(Direction.TX, 5, 1, 2).snapshot());

    assertServes(exporter, agent);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 1000})
  void seriesThatRetiresAndReturnsHasItsNewTotal(int transfers) throws Exception {
    var other = new FakeAgent("other").work(new Random(2), 100);
    rig.start(other).export(other.snapshot());
    try (Exporter earlier = rig.start(agent)) {
      earlier.export(agent.snapshot());
    }
    var returned = new FakeAgent("agent").work(new Random(1), transfers);
    Exporter later = rig.start(returned);
    later.export(returned.snapshot());

    assertServes(later, other, returned);
  }

  private static List<String> functions(Path library) throws IOException {
    return Pattern.compile("doca_telemetry_exporter_\\w+")
        .matcher(Files.readString(library, ISO_8859_1))
        .results()
        .map(MatchResult::group)
        .toList();
  }
}
