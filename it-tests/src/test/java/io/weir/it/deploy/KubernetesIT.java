package io.weir.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.testing.Child;
import io.weir.testing.Ports;
import io.weir.testing.Project;
import io.weir.testing.Tool;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Gives the manifest to a real API server on loopback, which has no node to run it on. */
class KubernetesIT {
  private static final String DEPLOYMENTS = "/apis/apps/v1/namespaces/fleet/deployments";
  private static final String MONITORS =
      "/apis/monitoring.coreos.com/v1/namespaces/fleet/podmonitors";
  private static final String DEFINITIONS =
      "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
  private static final String NAMESPACE =
      """
      apiVersion: v1
      kind: Namespace
      metadata: {name: fleet, labels: {pod-security.kubernetes.io/warn: restricted}}
      """;
  private static final String TOKEN = UUID.randomUUID().toString();
  private static final Deque<Child> SERVERS = new ArrayDeque<>();

  @TempDir static Path folder;
  private static HttpClient client;
  private static String address;
  private static String deployment;
  private static String monitor;

  @BeforeAll
  static void startServer() throws Exception {
    String[] manifest =
        Files.readString(Project.file("deploy/kubernetes/eight-ranks.yaml")).split("\n---\n", -1);
    assertThat(manifest).hasSize(2);
    deployment = manifest[0];
    monitor = manifest[1];

    makeCredentials();
    String store = "http://127.0.0.1:" + Ports.free();
    int port = Ports.free();
    address = "https://127.0.0.1:" + port;
    start(
        Tool.ETCD,
        "--listen-client-urls=" + store,
        "--advertise-client-urls=" + store,
        "--listen-peer-urls=http://127.0.0.1:" + Ports.free());
    Child server =
        start(
            Tool.KUBE_APISERVER,
            "--etcd-servers=" + store,
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--secure-port=" + port,
            "--tls-cert-file=cert.pem",
            "--tls-private-key-file=key.pem",
            "--token-auth-file=tokens.csv",
            "--service-account-issuer=" + address,
            "--service-account-key-file=key.pem",
            "--service-account-signing-key-file=key.pem");

    String definition = Files.readString(Project.file(".tools/kubernetes/podmonitors.yaml"));
    awaitCreated(server, "/api/v1/namespaces", NAMESPACE);
    awaitCreated(server, DEFINITIONS, definition);
    await()
        .atMost(Duration.ofMinutes(2))
        .until(() -> tryOut(MONITORS, monitor).statusCode() != 404);
  }

  @AfterAll
  static void stopServer() throws IOException {
    while (!SERVERS.isEmpty()) {
      SERVERS.pop().close();
    }
  }

  @Test
  void deploymentIsValidAndMeetsTheRestrictedStandard() throws Exception {
    HttpResponse<String> answer = tryOut(DEPLOYMENTS, deployment);

    assertThat(answer.statusCode()).as(answer.body()).isEqualTo(201);
    assertThat(answer.headers().allValues("Warning")).isEmpty();
  }

  @Test
  void podMonitorIsValidForTheOperatorThatTheManifestNames() throws Exception {
    HttpResponse<String> answer = tryOut(MONITORS, monitor);

    assertThat(answer.statusCode()).as(answer.body()).isEqualTo(201);
    assertThat(deployment).contains("Prometheus Operator 0.88");
    assertThat(Project.file(".tools/kubernetes/podmonitors.yaml"))
        .content()
        .contains("operator.prometheus.io/version: 0.88.0");
  }

  @Test
  void serverWouldNoticeAMisspeltFieldAndALaxContainer() throws Exception {
    assertThat(tryOut(MONITORS, monitor.replace("jobLabel", "joblabel")).body())
        .contains("unknown field");
    assertThat(tryOut(DEPLOYMENTS, deployment.replace("drop: [ALL]", "drop: []")).headers().map())
        .extractingByKey("warning")
        .asString()
        .contains("violate PodSecurity");
  }

  private static void awaitCreated(Child server, String path, String yaml) {
    await()
        .atMost(Duration.ofMinutes(3))
        .failFast(() -> assertThat(server.process().isAlive()).as("%s", server).isTrue())
        .ignoreExceptionsInstanceOf(IOException.class)
        // An earlier try may have made it and lost its answer.
        .untilAsserted(() -> assertThat(post(path, yaml).statusCode()).isIn(201, 409));
  }

  private static HttpResponse<String> tryOut(String path, String yaml) throws Exception {
    return post(path + "?dryRun=All&fieldValidation=Strict", yaml);
  }

  private static HttpResponse<String> post(String path, String yaml) throws Exception {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(address + path))
            .headers("Authorization", "Bearer " + TOKEN, "Content-Type", "application/yaml")
            .POST(BodyPublishers.ofString(yaml))
            .build();
    return client.send(request, BodyHandlers.ofString());
  }

  private static void makeCredentials() throws Exception {
    Files.writeString(folder.resolve("tokens.csv"), TOKEN + ",tester,1,system:masters\n");
    String request =
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
            + " -addext subjectAltName=IP:127.0.0.1";
    Child openssl = start(Tool.OPENSSL, request.split(" ", -1));
    assertThat(openssl.awaitExit()).as("%s", openssl).isZero();
    client = HttpClient.newBuilder().sslContext(trusting(folder.resolve("cert.pem"))).build();
  }

  private static SSLContext trusting(Path certificate)
      throws GeneralSecurityException, IOException {
    KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
    trusted.load(null, null);
    try (InputStream in = Files.newInputStream(certificate)) {
      trusted.setCertificateEntry(
          "server", CertificateFactory.getInstance("X.509").generateCertificate(in));
    }
    var managers = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    managers.init(trusted);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, managers.getTrustManagers(), null);
    return context;
  }

  private static Child start(Tool tool, String... arguments) throws IOException {
    ProcessBuilder command = Child.command(tool.require().toString()).directory(folder.toFile());
    command.command().addAll(List.of(arguments));
    command.environment().put("ETCD_UNSUPPORTED_ARCH", "arm64");
    SERVERS.push(Child.start(command));
    return SERVERS.getFirst();
  }
}
