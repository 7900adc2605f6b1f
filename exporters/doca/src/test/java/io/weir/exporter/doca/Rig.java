package io.weir.exporter.doca;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Snapshot;
import io.weir.testing.DocaDouble;
import io.weir.testing.Scrape;
import io.weir.testkit.FakeAgent;
import io.weir.testkit.FakeContext;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Starts exporters. After each test, closes them and asks the double for leaks and broken rules.
 */
final class Rig implements BeforeEachCallback, AfterEachCallback {
  private final List<Exporter> started = new ArrayList<>();
  private Path library;

  @Override
  public void beforeEach(ExtensionContext test) {
    library = DocaDouble.library();
  }

  @Override
  public void afterEach(ExtensionContext test) throws IOException {
    if (library == null) {
      return;
    }
    String earlier = DocaDouble.isUnderTest() ? controls().reset() : "";
    for (Exporter exporter : started) {
      exporter.close();
    }
    if (DocaDouble.isUnderTest()) {
      assertThat(earlier + controls().reset()).as("violation").isEmpty();
      assertThat(controls().liveBlocks()).as("blocks held by DOCA").isZero();
    }
  }

  /** Changes to the double of a release, or skips the test if a real library is under test. */
  Controls useDouble(String release) {
    return use(DocaDouble.release(release));
  }

  Controls use(Path variant) {
    library = variant;
    return controls();
  }

  FakeContext context(FakeAgent agent) {
    var context = new FakeContext(agent);
    DocaDouble.settings().forEach(context::set);
    return context.set("doca.library", library.toString());
  }

  Exporter start(FakeAgent agent) throws Exception {
    return start(context(agent));
  }

  Exporter start(FakeContext context) throws Exception {
    return start(new DocaProvider(), context);
  }

  Exporter start(ExporterProvider provider, FakeContext context) throws Exception {
    Exporter exporter = provider.create(context);
    started.add(exporter);
    return exporter;
  }

  static Scrape scrape(Exporter exporter) throws IOException {
    return Scrape.fetch(exporter.endpoint().orElseThrow());
  }

  /** Waits until the endpoint holds these agents and nothing else. */
  static void assertServes(Exporter exporter, FakeAgent... agents) {
    Snapshot.Builder all = Snapshot.builder();
    List.of(agents).forEach(agent -> all.addAll(agent.snapshot()));
    Scrape expected = Scrape.of(all.build());
    eventually()
        .untilAsserted(() -> assertThat(scrape(exporter).samples()).isEqualTo(expected.samples()));
  }

  /** Exports again and again, as Weir does, until that succeeds. */
  static void exportUntilDelivered(Exporter exporter, FakeAgent agent) {
    eventually().untilAsserted(() -> exporter.export(agent.snapshot()));
  }

  static ConditionFactory eventually() {
    return await()
        .atMost(Duration.ofMinutes(2))
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(20))
        .ignoreExceptionsInstanceOf(IOException.class);
  }

  private Controls controls() {
    return new Controls(library);
  }
}
