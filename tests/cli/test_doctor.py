def test_doctor_tries_a_sandbox_and_the_named_model(project, model_server):
    project.script(model_server, "OK", hosted=True)
    finished = project.run("doctor", "--json")
    works = {check["name"]: check["works"] for check in finished.json["checks"]}
    assert (finished.code, finished.json["ready"]) == (0, True)
    assert works[finished.json["sandbox"]]
    assert model_server.prompts == ["Say OK."]


def test_doctor_says_how_to_fix_what_does_not_work(project):
    project.env["DOCKER_HOST"] = f"unix://{project.root}/no-engine.sock"
    finished = project.run("doctor", "--sandbox", "docker", "--model", "./no-weights")
    assert finished.code == 3
    assert finished.stdout.count(" fix ") >= 2
    assert "Nothing can be judged" in finished.stdout
