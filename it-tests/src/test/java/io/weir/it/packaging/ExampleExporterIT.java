package io.weir.it.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.Manual;
import io.weir.testing.MavenRepository;
import io.weir.testing.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Follows {@code docs/writing-an-exporter.md} as it is written. */
final class ExampleExporterIT {
  private static final String PAGE = "docs/writing-an-exporter.md";

  /** Copies the sources, and then the distribution, which is thus newer and is not built again. */
  private static final String COPY_CHECKOUT =
      """
      tar -C "$CHECKOUT" -cf - --exclude=./.git --exclude=./.check --exclude=./.tools \
        --exclude=target . | tar -xf -
      mkdir cli/target
      cp -R "$CHECKOUT/cli/target/weir" cli/target
      """;

  private static final String PRIVATE_MAVEN =
      """
      mvn() { command mvn -B -ntp -Dmaven.repo.local="$REPOSITORY" "$@"; }
      """;

  @TempDir Path folder;

  @Test
  void commandsInstallTheKitBuildTheExampleAndFeedItTheDemo() throws Exception {
    Path checkout = Files.createDirectory(folder.resolve("checkout"));
    MavenRepository repository = MavenRepository.empty(folder.resolve("repository"));
    String script = COPY_CHECKOUT + PRIVATE_MAVEN + String.join("", Manual.blocks(PAGE, "sh"));
    ProcessBuilder shell = repository.command(checkout).command("bash", "-e", "-c", script);
    shell.environment().put("CHECKOUT", Project.file("").toString());
    shell.environment().put("REPOSITORY", folder.resolve("repository").toString());

    try (Child page = Child.start(shell)) {
      assertThat(page.awaitExit()).as("%s", page).isZero();

      assertThat(repository.artifacts()).contains("weir-spi", "weir-testkit");
      assertThat(repository.file("weir-spi", "jar").getParent())
          .isDirectoryContaining("glob:**-javadoc.jar");
      assertThat(page.out())
          .containsPattern("Tests run: [1-9]\\d+, Failures: 0, Errors: 0, Skipped: 0")
          .containsPattern("(?m)^json +Keeps the latest value")
          .contains("json-exporter-1.0.jar", "json.file");
    }
    assertThat(Files.readString(checkout.resolve("target/metrics.json")))
        .containsPattern("\"" + Metrics.XFER_TIME_HISTOGRAM.countName() + "\".*\"value\":1000}");
  }

  @Test
  void listingsAreCodeThatTestsRun() throws IOException {
    String example = "examples/exporter/src/main/java/com/example/json/";

    assertThat(Manual.blocks(PAGE, "java"))
        .satisfiesExactly(
            partOf(example + "JsonProvider.java"),
            partOf(example + "JsonExporter.java"),
            partOf(example + "FailureLog.java"),
            partOf(
                "exporters/webhook/src/main/java/io/weir/exporter/webhook/WebhookExporter.java"));
  }

  private static Consumer<String> partOf(String source) {
    return listing ->
        assertThat(Project.file(source))
            .content()
            .containsIgnoringWhitespaces(listing.replace("// ...", ""));
  }
}
