package io.weir.it.build;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import io.weir.testing.Child;
import io.weir.testing.Tool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

/** What happens on a machine that lacks a tool. */
class ToolIT {
  @ParameterizedTest
  @CsvSource({
    "false,0,Skipped NeedsPromtool.run: promtool3 is missing; install Go and run bin/fetch-tools",
    "true,1,With CI=true a missing tool fails"
  })
  void missingToolIsAListedSkipThatFailsOnlyInCi(
      String ci, int failures, String message, @TempDir Path empty) throws Exception {
    Files.createDirectory(empty.resolve(".mvn"));
    ProcessBuilder command = Child.java(List.of("-Dproject.root=" + empty), NeedsPromtool.class);
    command.environment().put("PATH", empty.toString());
    command.environment().put("CI", ci);

    try (Child tests = Child.start(command)) {
      assertThat(tests.awaitExit()).isEqualTo(failures);
      assertThat(tests.err()).contains(message);
    }
  }

  @Test
  void fetchingOnABareMachineSaysWhyAndSucceeds(@TempDir Path folder, @TempDir Path machine)
      throws Exception {
    var checkout = checkoutWithPins(folder, "one");

    assertThat(fetch(checkout, machine))
        .contains(
            "Cannot fetch prometheus2: it needs apt-get",
            "actionlint: it needs micromamba",
            "Cannot build the servers: it needs Go");
    assertThat(checkout.file(".tools/bin")).isEmptyDirectory();
    assertThat(checkout.file(".tools/ucx")).doesNotExist();
  }

  @Test
  void serversAreBuiltOnceForAMachineAndAgainForNewPins(
      @TempDir Path first, @TempDir Path second, @TempDir Path machine) throws Exception {
    var builder = checkoutWithPins(first, "one");
    builder.script("path/go", "for p in otelcol prometheus promtool; do echo built >$5/$p; done");
    assertThat(fetch(builder, machine)).contains("Building").doesNotContain("Cannot build");

    var withoutGo = checkoutWithPins(second, "one");
    assertThat(fetch(withoutGo, machine)).doesNotContain("Building", "Cannot build");
    assertThat(withoutGo.file(".tools/bin/prometheus3")).hasContent("built");

    Files.writeString(withoutGo.file("test-support/servers/go.mod"), "two");
    assertThat(fetch(withoutGo, machine)).contains("Cannot build the servers: it needs Go");
    assertThat(withoutGo.file(".tools/bin")).isEmptyDirectory();
  }

  /** Returns a checkout whose {@code path} folder has the basic commands, and no way to fetch. */
  private static FakeCheckout checkoutWithPins(Path folder, String pins) throws IOException {
    var checkout = new FakeCheckout(folder);
    checkout.copy("bin/fetch-tools");
    checkout.copy("test-support/servers/otelcol/main.go");
    Files.writeString(checkout.file("test-support/servers/go.mod"), pins);
    Files.createDirectory(checkout.file("path"));
    for (String program :
        "bash cat cksum dirname ln mkdir mktemp mv rm tail tr uname".split(" ", -1)) {
      Path real = Path.of(Files.exists(Path.of("/bin", program)) ? "/bin" : "/usr/bin", program);
      Files.createSymbolicLink(checkout.file("path/" + program), real);
    }
    return checkout;
  }

  private static String fetch(FakeCheckout checkout, Path cache) throws Exception {
    ProcessBuilder command = checkout.command("bin/fetch-tools");
    command.environment().put("PATH", checkout.file("path").toString());
    command.environment().put("XDG_CACHE_HOME", cache.toString());
    command.environment().remove("GITHUB_ACTIONS");
    try (Child fetch = Child.start(command)) {
      assertThat(fetch.awaitExit()).as("%s", fetch).isZero();
      return fetch.out();
    }
  }

  static final class NeedsPromtool {
    @Test
    void run() {
      assertThat(Tool.PROMTOOL.require()).isExecutable();
    }

    public static void main(String[] arguments) {
      var results = new SummaryGeneratingListener();
      LauncherFactory.create()
          .execute(
              LauncherDiscoveryRequestBuilder.request()
                  .selectors(selectClass(NeedsPromtool.class))
                  .build(),
              results);
      results
          .getSummary()
          .getFailures()
          .forEach(failure -> System.err.println(failure.getException().getMessage()));
      System.exit((int) results.getSummary().getTotalFailureCount());
    }
  }
}
