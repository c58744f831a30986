"""A Django site that runs the fault named in the path."""

import faults
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path


def view(request, fault):
    faults.plant(fault)
    return HttpResponse()


settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1"])
urlpatterns = [path("<fault>", view)]
application = get_wsgi_application()
