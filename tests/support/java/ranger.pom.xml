<!-- The policy engine of Apache Ranger's plugins. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>querybeat.tests</groupId>
  <artifactId>ranger</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency><groupId>org.apache.ranger</groupId><artifactId>ranger-plugins-common</artifactId><version>2.5.0</version></dependency>
  </dependencies>
</project>
