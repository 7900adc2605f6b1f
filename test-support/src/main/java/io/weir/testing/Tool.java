package io.weir.testing;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.opentest4j.TestAbortedException;

/** What a test needs beyond the JDK: fetched into {@code .tools/}, or else on the PATH. */
public enum Tool {
  /** Prometheus 3. The digit keeps a distribution's older one on the PATH from standing in. */
  PROMETHEUS("prometheus3", Tool.BUILD),

  /** Its checker of metrics, rules and configuration. */
  PROMTOOL("promtool3", Tool.BUILD),

  /** Prometheus 2, as Debian and Ubuntu package it. */
  PROMETHEUS_2("prometheus2", Tool.FETCH),

  /**
   * An OpenTelemetry Collector with the components that {@code deploy/otel} and the manual name.
   */
  OTEL_COLLECTOR("otelcol", Tool.BUILD),

  /**
   * The Python client's strict parser. It reads OpenMetrics on standard input and prints a line for
   * each sample, with tabs between its family's type, its name, its labels as JSON and its value.
   * It exits with 1 if the text is invalid.
   */
  OPENMETRICS_PARSER("openmetrics-parser", Tool.FETCH),

  /** The folder of the UCX libraries, to put in a child's {@code LD_LIBRARY_PATH}. */
  UCX("libucp.so.0", Tool.FETCH) {
    @Override
    public Optional<Path> find() {
      return Optional.of(Project.file(".tools/ucx/libs")).filter(Files::isDirectory);
    }
  },

  /** An S3 server. */
  SEAWEEDFS("weed", "install micromamba and run bin/fetch-tools"),

  /** Kubernetes' API server. */
  KUBE_APISERVER("kube-apiserver", "install micromamba and Go, and run bin/fetch-tools"),

  /** Its store. */
  ETCD("etcd", "install micromamba and Go, and run bin/fetch-tools"),

  /** The container engine. Beside it in {@code .tools/podman} are a base image and a Python. */
  PODMAN("podman", "install micromamba and run bin/fetch-tools"),

  /** The checker of systemd's units. */
  SYSTEMD_ANALYZE("systemd-analyze", "install systemd"),

  /** The system's C compiler. */
  C_COMPILER("cc", "install gcc or clang"),

  /** The system's C++ compiler. */
  CXX_COMPILER("c++", "install g++"),

  /** The maker of keys and certificates. */
  OPENSSL("openssl", "install openssl"),

  /** The {@code flock} command. */
  FLOCK("flock", "install util-linux"),

  /** Runs a command without some of root's privileges. */
  SETPRIV("setpriv", "install util-linux, or run the tests as another user than root"),

  /** A terminal that a test can type in and read. */
  TMUX("tmux", Tool.FETCH),

  /** The browser that tests drive the page in. */
  CHROMIUM("chromium", Tool.FETCH),

  /** Its WebDriver server. */
  CHROMEDRIVER("chromedriver", Tool.FETCH),

  /** The processor of JSON, in which the manual writes a query. */
  JQ("jq", Tool.FETCH),

  /** The linter of shell scripts. */
  SHELLCHECK("shellcheck", Tool.FETCH),

  /** The {@code git} command. */
  GIT("git", "install git");

  private static final String FETCH = "run bin/fetch-tools on Debian or Ubuntu";
  private static final String BUILD = "install Go and run bin/fetch-tools";

  private final String file;
  private final String remedy;

  Tool(String file, String remedy) {
    this.file = file;
    this.remedy = remedy;
  }

  /** Returns where it is, if this machine has it. */
  public Optional<Path> find() {
    String path = Objects.requireNonNullElse(System.getenv("PATH"), "");
    return Stream.concat(
            Stream.of(Project.file(".tools/bin")),
            Arrays.stream(path.split(File.pathSeparator)).map(Path::of))
        .map(folder -> folder.resolve(file).toAbsolutePath())
        .filter(program -> Files.isRegularFile(program) && Files.isExecutable(program))
        .findFirst();
  }

  /** Returns where it is. Without it the calling test is skipped, or fails under CI=true. */
  public Path require() {
    return require(find(), file + " is missing; " + remedy);
  }

  static Path require(Optional<Path> found, String reason) {
    if (found.isPresent()) {
      return found.get();
    }
    if ("true".equals(System.getenv("CI"))) {
      throw new AssertionError(reason + ". With CI=true a missing tool fails the test.");
    }
    throw new TestAbortedException(reason);
  }
}
